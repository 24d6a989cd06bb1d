"""conda-forge's Apptainer 1.4.5, which runs without root through user namespaces."""

from pathlib import Path

from ..environments import create_conda

SIZE = "100 MB to download, 350 MB on disk"


def build(folder: Path) -> None:
    create_conda(folder, "apptainer=1.4.5")
