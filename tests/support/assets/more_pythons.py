"""conda-forge's Python 2.7, 3.6, 3.9 and 3.14: the edges of what the probe supports."""

from pathlib import Path

from .pythons import create

SIZE = "150 MB to download, 700 MB on disk"


def build(folder: Path) -> None:
    create(folder, "2.7", "3.6", "3.9", "3.14")
