"""conda-forge's Python 3.15, which has lazy imports and .start files."""

from pathlib import Path

from .pythons import create

SIZE = "40 MB to download, 250 MB on disk"


def build(folder: Path) -> None:
    create(folder, "3.15")
