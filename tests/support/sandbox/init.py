"""The cluster's first process. When it ends, the kernel ends every other process of the cluster."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from .. import paths
from ..cluster import Cluster
from ..files import symlink
from . import root, slurm, system


def as_user(command: list[str]) -> list[str]:
    if not command:
        return ["su", "--login", *(["--pty"] if sys.stdin.isatty() else []), paths.USER]
    return ["su", "--login", paths.USER, "--command", shlex.join(command)]


def main(folder: str, build: str, host_net: str, host_mnt: str, who: str, *command: str) -> int:
    here = Path.cwd()
    root.enter(Path(folder))
    inside_checkout = here.is_relative_to(paths.CHECKOUT)
    os.chdir(paths.SOURCE / here.relative_to(paths.CHECKOUT) if inside_checkout else paths.SOURCE)
    symlink(paths.HOST_NAMESPACES / "net", f"/proc/1/fd/{host_net}")
    symlink(paths.HOST_NAMESPACES / "mnt", f"/proc/1/fd/{host_mnt}")
    symlink(paths.HOST_NAMESPACES / "checkout", paths.CHECKOUT)
    symlink(paths.BUILD, build)

    # Variables that would point the clients at the host's own Slurm.
    for name in [name for name in os.environ if name.startswith(("SLURM", "SQUEUE_", "SINFO_", "SCANCEL_"))]:
        del os.environ[name]
    os.environ["PYTHONPATH"] = str(paths.SOURCE / "tests")

    system.set_up()
    slurm.start()
    Cluster().reset()

    signal.signal(signal.SIGINT, lambda *_: None)
    try:
        child = subprocess.Popen(as_user(list(command)) if who == "user" else command)
    except OSError as error:
        sys.exit(f"scripts/cluster: cannot run {command[0]}: {error.strerror}")
    while True:
        pid, status = os.wait()
        if pid == child.pid:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
