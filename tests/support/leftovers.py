"""What a job may leave behind on the cluster."""

import subprocess
from contextlib import contextmanager
from typing import Iterator

from . import paths
from .files import call
from .sandbox import other_slurm

OWN_FOLDERS = (paths.HOME, paths.APPS, paths.PREFIX, paths.NODES)
HOSTS_FOLDERS = ("/tmp", "/dev/shm")


@contextmanager
def own_tmp(options: str = "mode=1777") -> Iterator[None]:
    """Covers the host's temporary folders, to which other clusters' users write under the same uid."""
    for folder in HOSTS_FOLDERS:
        call("mount", "-t", "tmpfs", "-o", options, "own", folder)
        other_slurm.uncover(folder)
    try:
        yield
    finally:
        for folder in HOSTS_FOLDERS:
            call("umount", "--lazy", folder)


def processes_of_the_user() -> list[str]:
    listing = subprocess.run(["ps", "--user", paths.USER, "-o", "stat=,args="], capture_output=True,
                             text=True)
    return [line for line in listing.stdout.splitlines() if not line.startswith("Z")]


def files_of_the_user() -> list[str]:
    """Call it under `own_tmp`."""
    command = ["find", *map(str, OWN_FOLDERS), *HOSTS_FOLDERS, "-user", paths.USER]
    return sorted(subprocess.run(command, capture_output=True, text=True).stdout.splitlines())
