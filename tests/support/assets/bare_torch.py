"""conda-forge's PyTorch 2.3.1 as a site would build it: with no CUDA library, cuDNN, NCCL or libstdc++."""

from pathlib import Path

from .. import assets
from ..environments import variant

SIZE = "hard links, 10 MB on disk"
CUDA = ["libcudart", "libcublas", "libcufft", "libcurand", "libcusolver", "libcusparse", "libnvJitLink",
        "libnvToolsExt", "libnvblas", "libnvrtc"]


def build(folder: Path) -> None:
    variant(assets.get("conda-cu121"), folder)
    for name in (*CUDA, "libcudnn", "libnccl", "libstdc++"):
        for library in list(folder.rglob(f"{name}*.so*")):
            library.unlink()
