"""PyPI's torch 2.3.0, the cu121 build, in a venv with the nvidia-* wheels that it asks for."""

from pathlib import Path

from ..environments import create_venv, pip_install

SIZE = "2.6 GB to download, 4.6 GB on disk"
PACKAGES = """
    torch==2.3.0 numpy==1.26.4 filelock==3.14.0 typing-extensions==4.11.0 sympy==1.12 mpmath==1.3.0
    networkx==3.3 jinja2==3.1.4 markupsafe==2.1.5 fsspec==2024.3.1
    nvidia-cublas-cu12==12.1.3.1 nvidia-cuda-cupti-cu12==12.1.105 nvidia-cuda-nvrtc-cu12==12.1.105
    nvidia-cuda-runtime-cu12==12.1.105 nvidia-cudnn-cu12==8.9.2.26 nvidia-cufft-cu12==11.0.2.54
    nvidia-curand-cu12==10.3.2.106 nvidia-cusolver-cu12==11.4.5.107 nvidia-cusparse-cu12==12.1.0.106
    nvidia-nccl-cu12==2.20.5 nvidia-nvjitlink-cu12==12.1.105 nvidia-nvtx-cu12==12.1.105
""".split()


def build(folder: Path) -> None:
    create_venv(folder)
    pip_install(folder, *PACKAGES)
