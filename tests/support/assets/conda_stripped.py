"""conda-forge's PyTorch 2.3.1 without libcudart and libstdc++: unmodified binaries that need modules."""

from pathlib import Path

from .. import assets
from ..environments import variant

SIZE = "hard links, 10 MB on disk"
# conda-forge's NCCL needs a newer libstdc++ than the gcc module has. The cuda module has another NCCL.
REMOVED = ["libcudart", "libstdc++", "libnccl"]


def build(folder: Path) -> None:
    variant(assets.get("conda-cu121"), folder)
    for name in REMOVED:
        for library in list(folder.rglob(f"{name}.so*")):
            library.unlink()
