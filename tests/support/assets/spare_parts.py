"""Real wheels that fit torch 2.3.0 and others that do not, each unpacked into a folder named NAME-VERSION."""

from pathlib import Path

from .. import assets
from ..environments import pip_install

SIZE = "250 MB to download, 750 MB on disk"
WHEELS = """
    pillow==10.3.0 torchvision==0.18.0 torchvision==0.20.1 torchvision==0.22.0 torchaudio==2.3.0
    torchaudio==2.5.1 xformers==0.0.28.post3 nvidia-nvjitlink-cu12==12.0.140 nvidia-nvjitlink-cu12==12.4.127
    nvidia-cuda-runtime-cu11==11.8.89 nvidia-cuda-runtime-cu12==12.4.127
""".split()


def build(folder: Path) -> None:
    venv = assets.get("pypi-cu121")
    for wheel in WHEELS:
        pip_install(venv, "--target", folder / wheel.replace("==", "-"), wheel)
    pip_install(venv, "--target", folder / "torch-aarch64", "--no-compile", "--platform",
                "manylinux2014_aarch64", "torch==2.3.0")
