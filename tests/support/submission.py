"""The verdict at submission. A sound job hears nothing, and the log tells what was left out."""

import json
import os
import socket
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Iterator

from . import facts
from .cluster import Cluster
from .environments import bare_venv
from .files import write
from .modules import ModuleTree
from .user import Job

Entry = dict[str, Any]


@contextmanager
def system_log() -> Iterator[Callable[[], list[Entry]]]:
    """Its function gives the entries since it was last called. The socket is in the cluster's own /dev."""
    assert os.stat("/dev").st_dev == os.stat("/").st_dev, "/dev is not the cluster's own"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK) as logger:
        logger.bind("/dev/log")
        os.chmod("/dev/log", 0o666)

        def entries() -> list[Entry]:
            found: list[Entry] = []
            while True:
                try:
                    tag, line = logger.recv(8192).decode().split(": ", 1)
                except BlockingIOError:
                    return found
                assert tag.startswith("<14>torch-env[") and line.count("\n") == 1
                found.append(json.loads(line))
        try:
            yield entries
        finally:
            os.unlink("/dev/log")


@dataclass
class Offer(Job):
    logged: list[Entry] = field(default_factory=list)
    runs_python: bool = False


def offer(cluster: Cluster, *options: str, wrap: str = "true", **more: Any) -> Offer:
    """What sbatch says, with no job to wait for. The profile is cu121, unless the options name another."""
    with system_log() as entries:
        job = cluster.run("sbatch", "--test-only", "--torch-env=cu121", *options, f"--wrap={wrap}", **more)
        return Offer(job.code, job.stdout, job.stderr, logged=entries(), runs_python="python" in wrap)


def offer_step(cluster: Cluster, *words: str, **more: Any) -> Offer:
    """The same for srun, whose `words` are options and a Python command."""
    with system_log() as entries:
        job = cluster.run("srun", "--test-only", "--torch-env=cu121", *words, **more)
        return Offer(job.code, job.stdout, job.stderr, logged=entries(), runs_python=True)


def _our_lines(job: Job) -> list[str]:
    return [line for line in job.stderr.splitlines() if "torch-env" in line and "added --gres" not in line]


def assert_silent(job: Offer, *unchecked: str) -> None:
    """The job was judged and found sound. Only these ids and groups may have been left out."""
    said = _our_lines(job)
    assert job.code == 0 and not said and job.logged, job
    for entry in job.logged:
        assert entry["verdict"] == "pass", entry
        assert set(entry["not_checked"]) <= {*unchecked, *([] if job.runs_python else ["python"])}, entry


def assert_told(job: Job, what: str, *texts: str) -> None:
    """The job was submitted, with one line to say that its Python was not judged."""
    said = _our_lines(job)
    assert job.code == 0 and len(said) == 1 and f"not checked: {what}" in said[0], job
    assert all(text in said[0] for text in texts), job


def project_with_idle_venv(cluster: Cluster, modules: ModuleTree) -> Path:
    """x.py, and a .venv beside it that is not active. Gives the folder there of what x.py imports."""
    modules.standard()
    site = bare_venv(cluster.work / ".venv")
    write(site / "wanted.py", "")
    cluster.write("x.py", "import wanted\nprint('ran')\n")
    facts.collect(cluster)
    return site
