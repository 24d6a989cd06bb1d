"""conda-forge's PyTorch 2.5.1 in env/, less its libcudart and libstdc++, which are moved to removed/."""

from pathlib import Path

from ..environments import create_conda

SIZE = "2 GB to download, 8 GB on disk"


def build(folder: Path) -> None:
    environment, removed = folder / "env", folder / "removed"
    environment.mkdir()
    removed.mkdir()
    # This NCCL needs CXXABI_1.3.15, which is newer than anything that torch's own files ask for.
    create_conda(environment, "pytorch=2.5.1=cuda120_py311*", "cuda-version=12.1", "nccl=2.32.3.1")
    for library in [*environment.rglob("libcudart.so*"), *environment.rglob("libstdc++.so*")]:
        if library.is_symlink():
            library.unlink()
        else:
            library.rename(removed / library.name)
