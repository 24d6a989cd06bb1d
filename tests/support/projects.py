"""A user's venv, with packages installed as pip leaves them, and `torch-env check` on a script beside it."""

import json
from pathlib import Path
from typing import Any, Mapping

from .environments import activated, bare_venv
from .files import call
from .user import User


class Project:
    def __init__(self, user: User, name: str = "env") -> None:
        self.user = user
        self.prefix = user.work / name
        self.packages = bare_venv(self.prefix)

    def activate(self) -> "Project":
        self.user.env.update(activated(self.prefix))
        return self

    def write(self, name: str, text: str) -> Path:
        return self.user.write(str(self.packages / name), text)

    def install(self, name: str, files: Mapping[str, str], origin: object = None,
                installer: str = "pip") -> None:
        """`origin` is the content of direct_url.json, which a package from an index lacks."""
        for file, text in files.items():
            self.write(file, text)
        self.write(f"{name}-1.dist-info/RECORD", "".join(f"{file},,\n" for file in files))
        self.write(f"{name}-1.dist-info/INSTALLER", f"{installer}\n")
        self.write(f"{name}-1.dist-info/METADATA", f"Name: {name}\n")
        if origin:
            self.write(f"{name}-1.dist-info/direct_url.json", json.dumps(origin))


def check(user: User, *command: str | Path) -> dict[str, Any]:
    """The report, which must have been made without changing the user's home or working folder."""
    if user.uid is not None:
        call("chown", "-R", str(user.uid), user.work)
    before = contents(user.work, user.home)
    job = user.torch_env("check", "--json", "--", *(command or ("python", "x.py")))
    assert contents(user.work, user.home) == before, job
    report: dict[str, Any] = json.loads(job.stdout)
    return report


def contents(*folders: Path) -> dict[Path, bytes | None]:
    return {file: file.read_bytes() if file.is_file() and not file.is_symlink() else None
            for folder in folders for file in folder.rglob("*")}


def serious(report: dict[str, Any]) -> list[tuple[str, str]]:
    return [(finding["severity"], finding["id"]) for finding in report["findings"]
            if finding["severity"] != "note"]


def fixes(report: dict[str, Any]) -> list[str]:
    return [fix["command"] for finding in report["findings"] if finding["severity"] != "note"
            for fix in finding["fixes"]]
