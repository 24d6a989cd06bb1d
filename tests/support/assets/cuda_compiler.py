"""CUDA 12.1 as NVIDIA lays it out, able to compile: site-modules' libraries and conda-forge's nvcc."""

import shutil
from pathlib import Path

from .. import assets
from ..environments import create_conda
from ..files import link_tree, symlink

SIZE = "70 MB to download, 200 MB on disk"
REVISION = 2
PACKAGES = ["cuda-nvcc-tools=12.1.105", "cuda-nvcc-dev_linux-64=12.1.105", "cuda-cccl_linux-64=12.1.109",
            "cuda-cudart-static_linux-64=12.1.105"]


def build(folder: Path) -> None:
    conda = folder / "conda"
    conda.mkdir()
    create_conda(conda, *PACKAGES)
    link_tree(assets.get("site-modules") / "cuda/12.1.1", folder)
    link_tree(conda / "bin", folder / "bin")
    link_tree(conda / "nvvm", folder / "nvvm")
    link_tree(conda / "targets/x86_64-linux/include", folder / "include")
    link_tree(conda / "targets/x86_64-linux/lib", folder / "lib64")
    shutil.rmtree(conda)
    # Where conda's nvcc.profile looks for the rest.
    symlink(folder / "targets/x86_64-linux", "..")
    symlink(folder / "lib", "lib64")
