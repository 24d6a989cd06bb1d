"""conda-forge's libstdc++ of gcc 7, which stops at GLIBCXX_3.4.24, in lib/."""

from pathlib import Path

from ..environments import create_conda

SIZE = "3 MB to download, 15 MB on disk"


def build(folder: Path) -> None:
    create_conda(folder, "libstdcxx-ng=7.5")
