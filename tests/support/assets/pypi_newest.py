"""PyPI's torch 2.16.0, for CUDA 13.2, as a plain `pip install` leaves it."""

from pathlib import Path

from ..environments import create_venv
from ..files import call

SIZE = "2.8 GB to download, 5 GB on disk"


def build(folder: Path) -> None:
    create_venv(folder)
    call(folder / "bin/python", "-I", "-m", "pip", "install", "--no-cache-dir", "--disable-pip-version-check",
         "torch==2.16.0", "numpy==2.2.6")
