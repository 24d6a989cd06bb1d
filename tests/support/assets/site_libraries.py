"""What bare-torch lacks, a folder for each: CUDA 12.1, cuDNN 8.9.7, NCCL 2.20.5 and libstdc++ 9 to 13."""

import os
from pathlib import Path

from .. import assets
from ..environments import copy_libstdcxx, site_packages
from ..files import link_tree, symlink

SIZE = "15 MB to download, 50 MB on disk"


def build(folder: Path) -> None:
    conda = assets.get("conda-cu121")
    link_tree(conda / "targets/x86_64-linux/lib", folder / "cuda-12.1")
    for name in ("cudnn-8.9.7", "nccl-2.20.5"):
        (folder / name).mkdir()
    for library in conda.glob("lib/libcudnn*"):
        os.link(library, folder / "cudnn-8.9.7" / library.name, follow_symlinks=False)
    nccl = folder / "nccl-2.20.5/libnccl.so.2.20.5"
    os.link(site_packages(assets.get("pypi-cu121")) / "nvidia/nccl/lib/libnccl.so.2", nccl)
    symlink(nccl.with_name("libnccl.so.2"), nccl.name)

    for major in (9, 10):  # both stop at GLIBCXX_3.4.28
        link_tree(assets.get("old-libstdcxx"), folder / f"gcc-{major}")
    for major in (11, 12, 13):
        copy_libstdcxx(f"{major}.2.0", folder / f"gcc-{major}")
