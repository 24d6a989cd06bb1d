"""Installers other than Debian's pip 23.0, each in a folder of its name: pip 25.2 and uv."""

from pathlib import Path

from .. import assets
from ..environments import pip_install

SIZE = "25 MB to download, 60 MB on disk"


def build(folder: Path) -> None:
    venv = assets.get("small-packages")
    pip_install(venv, "--target", folder / "pip", "pip==25.2")
    pip_install(venv, "--target", folder / "uv", "uv==0.8.22")
