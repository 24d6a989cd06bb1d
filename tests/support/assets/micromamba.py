"""conda-forge's micromamba in bin/, which Debian 12 lacks. conda's own library, from PyPI, fetches it."""

import tempfile
from pathlib import Path

from ..environments import create_venv, pip_install
from ..files import call

SIZE = "40 MB to download, 20 MB on disk"
INSTALL = """
import asyncio, sys, rattler
wanted = rattler.solve(["conda-forge"], ["micromamba=2.9"], virtual_packages=rattler.VirtualPackage.detect())
asyncio.run(rattler.install(asyncio.run(wanted), sys.argv[1], show_progress=False))
"""


def build(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        venv = Path(temporary) / "venv"
        create_venv(venv)
        pip_install(venv, "py-rattler==0.30.0")
        call("env", f"XDG_CACHE_HOME={temporary}", venv / "bin/python", "-I", "-c", INSTALL, folder)
