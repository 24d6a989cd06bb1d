"""Miniature wheels that real pip installs, and folders and indexes of them."""

import platform
import sys
import zipfile
from pathlib import Path
from typing import Sequence

from .files import symlink

PYTHON = f"cp{sys.version_info.major}{sys.version_info.minor}"
NATIVE = f"{PYTHON}-{PYTHON}-linux_{platform.machine()}"
MANYLINUX = f"{PYTHON}-{PYTHON}-manylinux2014_{platform.machine()}"


def wheel(folder: Path, name: str, version: str, tags: str = NATIVE, *, cuda: str | None = None,
          requires: Sequence[str] = ()) -> Path:
    """The package has `origin`, the name of the folder that it came from."""
    information = f"{name}-{version}.dist-info"
    files = {
        f"{name}/__init__.py": f"origin = {folder.name!r}\n",
        f"{name}/version.py": f"__version__ = {version!r}\ncuda = {cuda!r}\n",
        f"{information}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
                                   + "".join(f"Requires-Dist: {other}\n" for other in requires),
        f"{information}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tags}\n",
    }
    if cuda:
        files[f"{name}/lib/libtorch_cuda.so"] = ""
    files[f"{information}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{information}/RECORD"])
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{version}-{tags}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for file, text in files.items():
            archive.writestr(file, text)
    return path


def index(folder: Path) -> str:
    """Publishes the wheels in `folder` as a package index, and gives its URL."""
    for file in sorted(folder.glob("*.whl")):
        project = folder / "simple" / file.name.split("-")[0].replace("_", "-")
        symlink(project / file.name, file)
        with (project / "index.html").open("a") as page:
            page.write(f'<a href="{file.name.replace("+", "%2B")}">{file.name}</a>\n')
    return (folder / "simple").as_uri()


def crowd(folder: Path, count: int) -> None:
    """Empty files with the names of a large site's wheels, a fifth of them PyTorch's."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        python = f"cp3{8 + number % 5}"
        machine = ("x86_64", "aarch64")[number // 5 % 2]
        batch = number // 10
        family = ("torch-1.{}.{}+cu118", "torchvision-0.{}.{}+cu118")[batch // 5 % 2]
        stem = family.format(*divmod(batch // 10, 4)) if batch % 5 == 0 else f"package{batch}-1.0"
        (folder / f"{stem}-{python}-{python}-linux_{machine}.whl").touch()
