"""Modules for story-torch in modulefiles/: CUDA 12.1's libcudart, and the libstdc++ of gcc 10, 12 and 14."""

import shutil
from pathlib import Path

from .. import assets
from ..environments import copy_libstdcxx
from ..files import link_tree, symlink
from ..modules import ModuleTree

SIZE = "20 MB to download, 40 MB on disk"


def build(folder: Path) -> None:
    tree = ModuleTree(folder)
    cuda = tree.prefix("cuda/12.1.1")
    libcudart = next((assets.get("story-torch") / "removed").glob("libcudart.so*"))
    symlink(cuda / "lib64/libcudart.so.12", libcudart.name)
    shutil.copy(libcudart, cuda / "lib64")
    tree.add("cuda/12.1.1", env={"CUDA_HOME": cuda})

    link_tree(assets.get("old-libstdcxx"), tree.prefix("gcc/10.2.1") / "lib64")
    tree.add("gcc/10.2.1")
    for version in ("12.2.0", "14.2.0"):
        copy_libstdcxx(version, tree.prefix(f"gcc/{version}") / "lib64")
        tree.add(f"gcc/{version}")
