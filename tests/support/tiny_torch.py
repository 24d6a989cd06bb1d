"""Packages of a few kilobytes that are laid out like PyTorch's wheels, and really load their libraries."""

import sysconfig
from pathlib import Path
from typing import Mapping, Sequence

from .files import write
from .libraries import shared_library
from .nodes import stand_in_torch

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
# As in the real wheels, this is a RUNPATH, and so comes after LD_LIBRARY_PATH.
OWN_LIBRARIES = "-Wl,--enable-new-dtags,-rpath,$ORIGIN:$ORIGIN/lib:$ORIGIN/../../nvidia/all/lib"

LOAD_CORE = """import ctypes, importlib.machinery
ctypes.CDLL(__path__[0] + "/_C" + importlib.machinery.EXTENSION_SUFFIXES[0])
"""
LOAD_TORCH = f"""import ctypes, typing_extensions, random
from .version import __version__
random.Random
ctypes.CDLL(__path__[0] + "/lib/libtorch_global_deps.so", ctypes.RTLD_GLOBAL)
{LOAD_CORE}"""


def install(site: Path, name: str, version: str, files: Mapping[str, str] | None = None,
            requires: Sequence[str] = ()) -> Path:
    """A package as pip leaves one from an index. Gives its folder."""
    files = {f"{name}/__init__.py": "", **(files or {})}
    for file, text in files.items():
        write(site / file, text)
    information = site / f"{name}-{version}.dist-info"
    write(information / "INSTALLER", "pip\n")
    write(information / "METADATA", f"Name: {name}\nVersion: {version}\n"
          + "".join(f"Requires-Dist: {other}\n" for other in requires))
    write(information / "RECORD", "".join(f"{file},,\n" for file in files))
    return site / name


def global_deps(torch: Path, source: str = "", needs: Sequence[str | Path] = (),
                flags: Sequence[str] = ()) -> Path:
    """The library that `import torch` loads first, and through it those of CUDA."""
    return shared_library(torch / "lib", "libtorch_global_deps.so", source, needs=needs,
                          flags=[OWN_LIBRARIES, *flags])


def tiny_torch(site: Path, version: str = "2.3.0+cu121", cuda: str | None = "12.1", hip: str | None = None,
               architectures: str = "sm_80 sm_90") -> Path:
    """Gives its folder. The libraries that it brings go in `nvidia/all/lib` beside that."""
    stand_in_torch(site, version, cuda=cuda, hip=hip, architectures=architectures)
    install(site, "typing_extensions", "4.9.0")
    torch = install(site, "torch", version, {"torch/__init__.py": LOAD_TORCH}, ["typing-extensions"])
    global_deps(torch)
    shared_library(torch, f"_C{SUFFIX}", needs=["libtorch_python.so", "libc10.so"], flags=[OWN_LIBRARIES])
    return torch


def extension(site: Path, name: str, calls: str) -> Path:
    """A compiled package that calls one function of torch's."""
    package = install(site, name, "1.0", {f"{name}/__init__.py": f"import torch\n{LOAD_CORE}",
                                          f"{name}/_C{SUFFIX}": ""})
    shared_library(package, f"_C{SUFFIX}", f"void {calls}(void); void f(void) {{ {calls}(); }}",
                   needs=["libc10.so"])
    return package
