"""Real CUDA 12.1, cuDNN 8.9.2 and two releases of libstdc++, behind the modulefiles in modulefiles/."""

import shutil
import tempfile
from pathlib import Path

from .. import assets, debian
from ..environments import pip_install, site_packages
from ..files import link_tree, symlink
from ..modules import ModuleTree

SIZE = "30 MB to download, 10 MB on disk"


def build(folder: Path) -> None:
    tree = ModuleTree(folder)
    venv = assets.get("pypi-cu121")
    cuda, cudnn = tree.prefix("cuda/12.1.1"), tree.prefix("cudnn/8.9.2")
    for wheel in (site_packages(venv) / "nvidia").glob("*/lib"):
        install(wheel.parent, *((cudnn, "lib") if wheel.parent.name == "cudnn" else (cuda, "lib64")))

    with tempfile.TemporaryDirectory() as temporary:
        unpacked = Path(temporary)
        # Its crt/host_config.h says which gcc this CUDA accepts.
        pip_install(venv, "--target", unpacked / "nvcc", "nvidia-cuda-nvcc-cu12==12.1.105")
        shutil.copytree(unpacked / "nvcc/nvidia/cuda_nvcc/include/crt", cuda / "include/crt")

        debian.unpack(["libstdc++6"], unpacked / "gcc", release="bookworm")
        shutil.copytree(next(unpacked.glob("gcc/usr/lib/*/libstdc++.so.6")).parent,
                        tree.prefix("gcc/12.2.0") / "lib64", symlinks=True)
    link_tree(assets.get("old-libstdcxx"), tree.prefix("gcc/10.2.1") / "lib64")

    tree.add("cuda/12.1.1", env={"CUDA_HOME": cuda})
    for name in ("cudnn/8.9.2", "gcc/10.2.1", "gcc/12.2.0"):
        tree.add(name)


def install(wheel: Path, prefix: Path, lib: str) -> None:
    link_tree(wheel / "lib", prefix / lib)
    if (wheel / "include").is_dir():
        link_tree(wheel / "include", prefix / "include")
    for library in (wheel / "lib").glob("*.so.*"):
        symlink(prefix / lib / (library.name.split(".so")[0] + ".so"), library.name)
    for part in (lib, "include"):
        (prefix / part / "__init__.py").unlink(missing_ok=True)
        shutil.rmtree(prefix / part / "__pycache__", ignore_errors=True)
