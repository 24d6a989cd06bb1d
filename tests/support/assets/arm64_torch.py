"""PyPI's torch 2.3.0 for aarch64, which is CPU-only: the wheel, and a venv of it on arm64-root's Python."""

from pathlib import Path

from .. import assets
from ..environments import pip, pip_install
from ..files import symlink, write

SIZE = "100 MB to download, 450 MB on disk"
FOR_ARM = ["--platform", "manylinux2014_aarch64", "--python-version", "3.11"]


def build(folder: Path) -> None:
    venv, python = assets.get("small-packages"), assets.get("arm64-root") / "usr/bin/python3.11"
    pip(venv, "download", *FOR_ARM, "--dest", folder / "wheels", "torch==2.3.0")
    # Bytecode is the same on every architecture.
    pip_install(venv, "--target", folder / "venv/lib/python3.11/site-packages", *FOR_ARM,
                *(folder / "wheels").iterdir(), "typing-extensions==4.11.0")
    write(folder / "venv/pyvenv.cfg",
          f"home = {python.parent}\ninclude-system-site-packages = false\nversion = 3.11.2\n")
    symlink(folder / "venv/bin/python", python)
