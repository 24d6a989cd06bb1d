"""torch 2.3.0+cu121 as a site would build it: no CUDA of its own, and in need of GLIBCXX_3.4.29.

Building torch takes hours. So this is PyPI's build without its nvidia-* wheels, and with one file relinked
by this machine's g++: libtorch_global_deps.so, which has no code and only names what is to be loaded first.
"""

import shutil
import tempfile
from pathlib import Path

from .. import assets
from ..environments import site_packages, variant
from ..files import call, write

SIZE = "hard links, 20 MB on disk"

# From gcc 11 on, allocating a vector calls std::__throw_bad_array_new_length@GLIBCXX_3.4.29.
SOURCE = """
#include <vector>
std::vector<int> built_by_the_site(std::size_t size) { return std::vector<int>(size); }
"""


def build(folder: Path) -> None:
    complete = assets.get("pypi-cu121")
    packages = site_packages(variant(complete, folder))
    for wheel in list(packages.glob("nvidia*")):
        shutil.rmtree(wheel)

    lib, nvidia = packages / "torch/lib", site_packages(complete) / "nvidia"
    stub = lib / "libtorch_global_deps.so"
    stub.unlink()
    with tempfile.TemporaryDirectory() as temporary:
        call("g++", "-shared", "-fPIC", "-o", stub, write(Path(temporary) / "stub.cpp", SOURCE),
             f"-Wl,-soname,{stub.name},--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN",
             nvidia / "cuda_runtime/lib/libcudart.so.12", nvidia / "nvtx/lib/libnvToolsExt.so.1",
             *lib.glob("libgomp*"))
