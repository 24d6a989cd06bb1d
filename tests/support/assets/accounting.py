"""Debian's slurmdbd and MariaDB, unpacked and not installed."""

from pathlib import Path

from .. import debian

SIZE = "20 MB to download, 200 MB on disk"


def build(folder: Path) -> None:
    debian.unpack(["slurmdbd", "slurm-wlm-mysql-plugin", "mariadb-server-core", "mariadb-client-core"],
                  folder, dependencies=True)
