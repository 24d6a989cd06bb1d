"""conda-forge's CPU-only PyTorch 2.6.0 on Python 3.12. torch/lib holds links; MKL is found by RPATH."""

from pathlib import Path

from ..environments import create_conda

SIZE = "350 MB to download, 1.7 GB on disk"


def build(folder: Path) -> None:
    create_conda(folder, "pytorch=2.6.0=cpu_mkl_py312*")
