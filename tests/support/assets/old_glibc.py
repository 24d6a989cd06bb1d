"""CentOS 7's glibc 2.17 for x86-64 and aarch64, from conda-forge, in ARCH-conda-linux-gnu/sysroot."""

from pathlib import Path

from ..environments import create_conda

SIZE = "35 MB to download, 350 MB on disk"


def build(folder: Path) -> None:
    create_conda(folder, "sysroot_linux-64=2.17", "sysroot_linux-aarch64=2.17")
