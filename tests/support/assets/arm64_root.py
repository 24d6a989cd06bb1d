"""Debian's arm64 libraries and Python, unpacked: what a cross build links to, and what qemu-user runs in."""

import os
from pathlib import Path

from .. import debian
from ..files import symlink

SIZE = "35 MB to download, 150 MB on disk"
PACKAGES = ["libhwloc-dev", "liblua5.4-dev", "libstdc++6", "python3.11"]


def build(folder: Path) -> None:
    debian.unpack(PACKAGES, folder, release="bookworm", dependencies=True, architecture="arm64")
    # An absolute link would lead to this machine's own files.
    for link in filter(Path.is_symlink, list((folder / "usr").rglob("*"))):
        if link.readlink().is_absolute():
            symlink(link, os.path.relpath(folder / link.readlink().relative_to("/"), link.parent))
