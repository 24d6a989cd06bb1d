"""The tools that have a `run`, in bin/: uv, pixi, Poetry and mamba. conda and micromamba are assets too."""

from pathlib import Path

from ..environments import create_conda

SIZE = "150 MB to download, 600 MB on disk"


def build(folder: Path) -> None:
    create_conda(folder, "python=3.12", "uv=0.12", "pixi=0.69", "poetry=2.5", "mamba=2.9")
