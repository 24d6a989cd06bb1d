"""conda-forge's gcc 8 with the headers of glibc 2.28, as RHEL 8 has them."""

from pathlib import Path

from ..environments import create_conda

SIZE = "110 MB to download, 550 MB on disk"


def build(folder: Path) -> None:
    create_conda(folder, "gxx_linux-64=8.5", "sysroot_linux-64=2.28")
