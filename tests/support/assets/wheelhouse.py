"""Wheels as pip downloads them, so that a printed pip command can be run without a network."""

from pathlib import Path

from .. import assets
from ..environments import pip

SIZE = "250 MB to download, 250 MB on disk"
# pip must choose between the two torchvisions. The venvs lack triton, which torch requires.
WHEELS = """
    typing-extensions==4.11.0 numpy==1.26.4 triton==2.3.0 torchvision==0.18.0 torchvision==0.20.1
    nvidia-cuda-runtime-cu12==12.1.105 nvidia-nvjitlink-cu12==12.1.105
""".split()


def build(folder: Path) -> None:
    for wheel in WHEELS:
        pip(assets.get("pypi-cu121"), "download", "--dest", folder, wheel)
