"""Stops one of the private cluster's daemons, for a test that starts it anew."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from .cluster import wait_until
from .sandbox import slurm


def stop_daemon(daemon: str) -> None:
    pid = int((slurm.STATE / f"{daemon}.pid").read_text())
    os.kill(pid, signal.SIGTERM)
    with suppress(ChildProcessError):  # the cluster's first process reaps those that it started
        os.waitpid(pid, 0)
    wait_until(lambda: not Path(f"/proc/{pid}").exists(), f"{daemon} to end")
