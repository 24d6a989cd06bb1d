"""Runs a command in a private two-node Slurm cluster that has torch-env installed.

The Slurm is Debian's, or the one whose prefix is in $TORCH_ENV_SLURM.
"""

import argparse
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from .. import assets, paths
from . import other_slurm


@contextmanager
def run_folder() -> Iterator[Path]:
    """A folder that is locked while its cluster lives, so that those of killed clusters can be swept."""
    runs = paths.real_cache() / "runs"
    runs.mkdir(exist_ok=True)
    with open(runs.with_suffix(".lock"), "w") as sweeping:
        fcntl.flock(sweeping, fcntl.LOCK_EX)
        for other in runs.iterdir():
            remove_if_abandoned(other)
        folder = Path(tempfile.mkdtemp(prefix="", dir=runs))
        folder.chmod(0o755)
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_if_abandoned(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(folder, ignore_errors=True)
    except BlockingIOError:
        pass
    finally:
        os.close(descriptor)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/cluster", description=__doc__)
    parser.add_argument("--build", type=Path, default=paths.CHECKOUT / "build", metavar="DIR",
                        help="the CMake build to install (default: build)")
    parser.add_argument("--user", action="store_true", help="run as the ordinary user, in a login shell")
    parser.add_argument("command", nargs="*", metavar="-- COMMAND", help="default: the user's shell")
    options = parser.parse_args()
    if not (options.build / "cmake_install.cmake").exists():
        parser.error(f"{options.build} is not a CMake build folder")

    if installation := other_slurm.prefix():
        os.environ["TORCH_ENV_SLURM"] = str(installation)
        if complaint := other_slurm.complaint(installation, options.build):
            parser.error(complaint)

    os.umask(0o022)
    os.environ["TORCH_ENV_CACHE"] = str(paths.real_cache())
    assets.get("slurm")
    assets.get("old-libstdcxx")
    with run_folder() as folder:
        subprocess.run(["cmake", "--install", options.build, "--prefix", folder / "prefix"], check=True,
                       stdout=subprocess.DEVNULL)
        host = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("net", "mnt")]
        who = "user" if options.user or not options.command else "root"
        # Ctrl-C is the command's to handle. Whatever else ends this process ends the cluster too.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        return subprocess.call(
            ["setpriv", "--pdeathsig", "KILL", "unshare", "--pid", "--mount", "--net", "--uts", "--ipc",
             "--kill-child", sys.executable, "-B", "-m", "support.sandbox.init", str(folder),
             str(options.build.resolve()), *map(str, host), who, *options.command], pass_fds=host)


if __name__ == "__main__":
    sys.exit(main())
