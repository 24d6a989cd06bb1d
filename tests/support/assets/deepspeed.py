"""DeepSpeed 0.14.4 and what it needs beside torch 2.3.0, unpacked into one folder."""

from pathlib import Path

from .. import assets
from ..environments import pip_install

SIZE = "10 MB to download, 40 MB on disk"
PACKAGES = """
    deepspeed==0.14.4 hjson==3.1.0 ninja==1.11.1.1 nvidia-ml-py==12.555.43 packaging==24.1 psutil==6.0.0
    py-cpuinfo==9.0.0 pydantic==1.10.17 tqdm==4.66.4
""".split()


def build(folder: Path) -> None:
    pip_install(assets.get("pypi-cu121"), "--use-pep517", "--target", folder, *PACKAGES)
