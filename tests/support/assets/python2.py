"""Debian 11's Python 2.7, which is what `python` still means on older systems."""

from pathlib import Path

from .. import debian

SIZE = "11 MB to download, 6 MB on disk"


def build(folder: Path) -> None:
    debian.unpack(["python2.7-minimal", "libpython2.7-minimal"], folder, release="bullseye")
