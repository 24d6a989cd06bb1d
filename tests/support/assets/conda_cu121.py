"""conda-forge's PyTorch 2.3.1 on Python 3.10, with its own CUDA 12.1 and libstdc++."""

from pathlib import Path

from ..environments import create_conda

SIZE = "2 GB to download, 8 GB on disk"


def build(folder: Path) -> None:
    create_conda(folder, "pytorch=2.3.1=cuda120_py310*", "cuda-version=12.1")
