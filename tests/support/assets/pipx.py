"""pipx in venv/, and in wheels/ the pip that it installs for itself."""

from pathlib import Path

from ..environments import create_venv, pip_install
from ..files import call

SIZE = "3 MB to download, 30 MB on disk"


def build(folder: Path) -> None:
    create_venv(folder / "venv")
    pip_install(folder / "venv", "pipx==1.7.1", "argcomplete==3.6.2", "click==8.1.8", "packaging==25.0",
                "platformdirs==4.3.8", "userpath==1.9.2")
    call(folder / "venv/bin/pip", "download", "--disable-pip-version-check", "--dest", folder / "wheels",
         "pip==25.2")
