"""PyPI's torch 1.13.1, for CUDA 11.7: the first release to take cuBLAS and cuDNN from nvidia-* wheels."""

from pathlib import Path

from ..environments import create_venv, pip_install

SIZE = "1.8 GB to download, 3.2 GB on disk"
PACKAGES = """
    torch==1.13.1 typing-extensions==4.11.0 numpy==1.26.4 nvidia-cublas-cu11==11.10.3.66
    nvidia-cuda-nvrtc-cu11==11.7.99 nvidia-cuda-runtime-cu11==11.7.99 nvidia-cudnn-cu11==8.5.0.96
""".split()


def build(folder: Path) -> None:
    create_venv(folder)
    pip_install(folder, *PACKAGES)
