"""Two wheels of torchaudio from PyPI: the one for torch 2.3.0, and one for CUDA 13 that names no torch."""

from pathlib import Path

from .. import assets
from ..environments import pip

SIZE = "5 MB to download, 5 MB on disk"


def build(folder: Path) -> None:
    for version in ("2.3.0", "2.11.0"):
        pip(assets.get("pypi-cu121"), "download", "--dest", folder, f"torchaudio=={version}")
