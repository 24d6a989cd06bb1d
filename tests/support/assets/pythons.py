"""conda-forge's Python 3.8 and 3.13, each with no packages but pip's own."""

from pathlib import Path

from ..environments import create_conda

SIZE = "100 MB to download, 450 MB on disk"


def create(folder: Path, *releases: str) -> None:
    for release in releases:
        (folder / release).mkdir()
        create_conda(folder / release, f"python={release}", "pip")


def build(folder: Path) -> None:
    create(folder, "3.8", "3.13")
