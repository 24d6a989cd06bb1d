"""conda-forge's Lua 5.3 and 5.5, each in a folder of its release."""

from pathlib import Path

from ..environments import create_conda

SIZE = "5 MB to download, 40 MB on disk"
RELEASES = ("5.3", "5.5")


def build(folder: Path) -> None:
    for release in RELEASES:
        (folder / release).mkdir()
        create_conda(folder / release, f"lua={release}")
