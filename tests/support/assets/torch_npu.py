"""PyPI's torch_npu 2.3.1.post2 and 2.6.0, each in a folder of its own for PYTHONPATH."""

from pathlib import Path

from ..environments import create_venv, pip_install

SIZE = "40 MB to download, 200 MB on disk"
REVISION = 2


def build(folder: Path) -> None:
    create_venv(folder / "pip")
    for version in ("2.3.1.post2", "2.6.0"):
        pip_install(folder / "pip", "--target", folder / version, f"torch-npu=={version}")
