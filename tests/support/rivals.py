"""Toolkits and torches whose libraries can displace each other, as NVIDIA's do.

cuSPARSE finds nvJitLink by RUNPATH, and needs a function that came with its own release.
"""

from pathlib import Path
from typing import Any

from .libraries import shared_library
from .manual import venv
from .modules import Module, ModuleTree
from .tiny_torch import global_deps, tiny_torch
from .toolkits import numbers
from .user import User

# Prints the folders of the CUDA libraries that the import has loaded.
TRAIN = """import os, torch
files = {line.split()[-1] for line in open("/proc/self/maps") if "/libcu" in line or "/libnv" in line}
print("torch on", *sorted({os.path.dirname(file) for file in files}))
"""


def cudart_of(version: str) -> str:
    return "libcudart.so.11.0" if version.startswith("11") else "libcudart.so.12"


def sparse_libraries(folder: Path, version: str) -> None:
    major, minor, _ = numbers(version)
    shared_library(folder, f"libnvJitLink.so.{major}",
                   "".join(f"void link_{release}(void) {{}}\n" for release in range(minor + 1)))
    shared_library(folder, f"libcusparse.so.{major}",
                   f"void link_{minor}(void); void sparse_{minor}(void) {{ link_{minor}(); }}"
                   + "".join(f"void sparse_{release}(void) {{}}\n" for release in range(minor)),
                   needs=[f"libnvJitLink.so.{major}"], flags=["-Wl,--enable-new-dtags,-rpath,$ORIGIN"])


def toolkit(modules: ModuleTree, name: str, **options: Any) -> Module:
    """`name` ends with the version."""
    version = name.rpartition("/")[2]
    sparse_libraries(modules.prefix(name) / "lib64", version)
    return modules.cuda(version, name, **options)


def torch_for(user: User, name: str, version: str, *, self_contained: bool = False,
              runpath: Path | None = None) -> Path:
    """An environment whose torch needs that release of CUDA. Gives its bin folder."""
    python, site = venv(user, name)
    major, minor, _ = numbers(version)
    global_deps(tiny_torch(site, f"2.4.0+cu{major}{minor}", f"{major}.{minor}"),
                f"void sparse_{minor}(void); void f(void) {{ sparse_{minor}(); }}",
                needs=[cudart_of(version), f"libcusparse.so.{major}"],
                flags=[f"-Wl,-rpath,{runpath}"] if runpath else [])
    if self_contained:
        shared_library(site / "nvidia/all/lib", cudart_of(version))
        sparse_libraries(site / "nvidia/all/lib", version)
    user.write("train.py", TRAIN)
    return python.parent


def load_if_absent(module: Module, name: str) -> None:
    short = name.partition("/")[0]
    module.append(f'if not isloaded("{short}") then load("{name}") end' if module.file.suffix == ".lua"
                  else f"if {{![is-loaded {short}]}} {{ module load {name} }}")
