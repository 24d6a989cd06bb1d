"""An ordinary user who runs commands: on the cluster's login node, or on this machine."""

import logging
import os
import shlex
import signal
import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping

from .files import write

TIME_LIMIT = 120.0

Changes = Mapping[str, str | Path | None]


@dataclass
class Job:
    """How a command ended. `id` and `state` are None if it submitted no job."""

    code: int
    stdout: str
    stderr: str
    id: int | None = None
    state: str | None = None

    def __str__(self) -> str:
        return (f"exit code {self.code}, job {self.id} {self.state}\n"
                f"--- stdout\n{self.stdout}--- stderr\n{self.stderr}")


class User(ABC):
    """`env` is their environment and `work` their folder. `uid` is None if the tests run as them already."""

    def __init__(self, program: Path, home: Path, uid: int | None) -> None:
        self.program = program
        self.home = self.work = home
        self.uid = uid
        self.env: dict[str, str] = {}

    @abstractmethod
    def site(self, fields: str) -> None:
        """Writes site.lua: the tests' own keys on line 1, and `fields` of the same table from line 2 on."""

    def logs(self) -> str:
        """What may explain a command that does not end."""
        return ""

    def write(self, name: str, content: str | bytes, mode: int = 0o644) -> Path:
        """Writes a file of the user's, relative to `work`."""
        file = write(self.work / name, content, mode)
        if self.uid is not None:
            os.chown(file, self.uid, self.uid)
        return file

    def as_user(self, env: Changes | None = None, cwd: Path | None = None) -> dict[str, Any]:
        """The arguments that make `subprocess.Popen` run a command as the user."""
        merged: dict[str, object] = {**self.env, **(env or {})}
        account = {} if self.uid is None else {"user": self.uid, "group": self.uid, "extra_groups": []}
        return {"env": {name: str(value) for name, value in merged.items() if value is not None},
                "cwd": cwd or self.work, "start_new_session": True, **account}

    def run(self, *command: str | Path, env: Changes | None = None, cwd: Path | None = None, input: str = "",
            timeout: float = TIME_LIMIT) -> Job:
        """Runs a command. `env` changes variables, and None among them unsets one."""
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              text=True, errors="replace", **self.as_user(env, cwd)) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            except subprocess.TimeoutExpired as expired:
                os.killpg(process.pid, signal.SIGKILL)
                raise TimeoutError(f"{expired}\nstdout: {expired.stdout!r}\nstderr: {expired.stderr!r}\n"
                                   + self.logs()) from None
        job = Job(process.returncode, stdout, stderr)
        # pytest shows this when a test fails, and cuts an assertion's own message short.
        logging.info("%s\n%.4000s", shlex.join(map(str, command)), job)
        return job

    def torch_env(self, *arguments: str | Path, **options: Any) -> Job:
        return self.run(self.program, *arguments, **options)
