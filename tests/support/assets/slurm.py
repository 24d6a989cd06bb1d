"""Debian's Slurm, munge, Lmod and Environment Modules, unpacked and not installed."""

from pathlib import Path

from .. import debian
from ..files import symlink

SIZE = "15 MB to download, 60 MB on disk"
PACKAGES = ["slurmd", "slurmctld", "slurm-client", "slurm-wlm-basic-plugins", "libslurm-dev", "munge", "lmod",
            "environment-modules"]


def build(folder: Path) -> None:
    debian.unpack(PACKAGES, folder, dependencies=True)
    # What update-alternatives would do on installation.
    for daemon in (folder / "usr/sbin").glob("*-wlm"):
        symlink(daemon.with_name(daemon.name.removesuffix("-wlm")), daemon.name)
