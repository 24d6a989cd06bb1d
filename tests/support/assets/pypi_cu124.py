"""PyPI's torch 2.6.0, for CUDA 12.4: it has cuDNN 9, and preloads its own nvJitLink."""

from pathlib import Path

from ..environments import create_venv, pip_install

SIZE = "2.7 GB to download, 4.6 GB on disk"
PACKAGES = """
    torch==2.6.0 numpy==1.26.4 filelock==3.14.0 typing-extensions==4.12.2 sympy==1.13.1 mpmath==1.3.0
    networkx==3.3 jinja2==3.1.4 markupsafe==2.1.5 fsspec==2024.3.1
    nvidia-cublas-cu12==12.4.5.8 nvidia-cuda-cupti-cu12==12.4.127 nvidia-cuda-nvrtc-cu12==12.4.127
    nvidia-cuda-runtime-cu12==12.4.127 nvidia-cudnn-cu12==9.1.0.70 nvidia-cufft-cu12==11.2.1.3
    nvidia-curand-cu12==10.3.5.147 nvidia-cusolver-cu12==11.6.1.9 nvidia-cusparse-cu12==12.3.1.170
    nvidia-cusparselt-cu12==0.6.2 nvidia-nccl-cu12==2.21.5 nvidia-nvjitlink-cu12==12.4.127
    nvidia-nvtx-cu12==12.4.127
""".split()


def build(folder: Path) -> None:
    create_venv(folder)
    pip_install(folder, *PACKAGES)
