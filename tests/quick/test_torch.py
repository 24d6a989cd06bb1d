"""torch.* and package.*: what is installed, against the profile and against each other."""

import shutil

from support.cases import Case, cases
from support.files import write
from support.libraries import shared_library
from support.manual import check, venv
from support.nodes import error_constructor
from support.tiny_torch import SUFFIX, extension, global_deps, install, tiny_torch

NO_MODULES = "profiles = { cu121 = { modules = {} } }"


def judge(host, spoil=None, calls=error_constructor(cxx11_abi=False), **build):
    python, site = venv(host)
    torch = tiny_torch(site, **build)
    extension(site, "vision", calls)
    if spoil:
        spoil(torch)
    host.site(NO_MODULES)
    return check(host, "--env=cu121", python, "-c", "import torch, vision")


def fails_before_the_predicted_fault(torch):
    global_deps(torch, needs=["libabsent.so.1"])
    write(torch / "__init__.py", "raise RuntimeError('something else')  # before libtorch_global_deps.so\n")


test_torch = cases(
    judge,
    Case("error torch.cpu-only", {"version": "2.3.0+cpu", "cuda": None}, fix="/whl/cu121"),
    Case("error torch.platform", {"version": "2.3.0+rocm6.0", "cuda": None, "hip": "6.0.1"},
         shows="ROCm 6.0"),
    Case("note torch.release", {"version": "2.3.0+cu118", "cuda": "11.8"}, shows="CUDA 11.8"),
    Case("error torch.python-version",
         {"spoil": lambda torch: (torch / f"_C{SUFFIX}").rename(torch / "_C.cpython-27.so")}),
    Case("error torch.incomplete", {"spoil": lambda torch: (torch / "version.py").unlink()},
         shows="version.py"),
    Case("error torch.requirement",
         {"spoil": lambda torch: shutil.rmtree(torch.parent / "typing_extensions")}, fix="typing"),
    Case("error torch.import", {"spoil": fails_before_the_predicted_fault}, shows="something else"),
    Case("error torch.extension", {"calls": "_ZN3c104goneEv"}, shows="c10::gone"),
    Case("error torch.extension-abi", {"calls": error_constructor(cxx11_abi=True)}, shows="cxx11abiTRUE"),
)


def test_the_conda_package_behind_a_missing_symbol_is_named(host):
    def with_new_mkl(torch):
        write(host.work / "env/conda-meta/mkl-2025.0.0-h1_0.json", "{}")
        global_deps(torch, "void iJIT_NotifyEvent(void); void f(void) { iJIT_NotifyEvent(); }")
    found = judge(host, with_new_mkl)
    assert "mkl 2025.0.0" in found.findings["library.symbol"]["evidence"]["culprit"], found.job
    assert found.fix.startswith("conda install") and found.fix.endswith("mkl==2024.0.0")


def test_with_two_faults_the_first_fix_cures_one(host, modules):
    def lacks_library_and_requirement(torch):
        global_deps(torch, needs=["libabsent.so.1"])
        shutil.rmtree(torch.parent / "typing_extensions")
    assert judge(host, lacks_library_and_requirement).fix.endswith("install typing_extensions")

    def lacks_library_and_symbol(torch):
        global_deps(torch, "void gone(void); void *p = gone;", ["libcudart.so.12"])
    modules.standard()
    assert judge(host, lacks_library_and_symbol).fix == "module load cuda/12.1.1"

    stranger = tiny_torch(host.apps / "site-packages", "2.3.0+cpu", cuda=None)
    host.env["PYTHONPATH"] = str(stranger.parent)
    assert judge(host).fix == "unset PYTHONPATH"


def with_package(host, name="thing", version="1.0", code="", requires=(), library=None, torch="2.3.0+cu121",
                 has_nvcc=True):
    """The job imports this package."""
    python, site = venv(host)
    tiny_torch(site, torch)
    files = {f"{name}/__init__.py": code, **({f"{name}/{library}": ""} if library else {})}
    package = install(site, name, version, files, requires)
    if library:
        shared_library(package, library)
    write(host.apps / "cuda/bin" / ("nvcc" if has_nvcc else "other"), "#!/bin/sh\n", 0o755)
    host.site(NO_MODULES)
    return check(host, "--env=cu121", python, "-c", f"import torch, {name}",
                 env={"CUDA_HOME": host.apps / "cuda"})


NVIDIAS_APEX = {"name": "apex", "version": "0.1", "library": f"amp_C{SUFFIX}"}
DEEPSPEED = {"name": "deepspeed", "code": "import os\nos.stat(os.environ['CUDA_HOME'] + '/bin/nvcc')\n"}

test_package = cases(
    with_package,
    Case("error package.dependency", {"code": "import absent", "requires": ["absent"]},
         given={"code": "import typing_extensions", "requires": ["typing_extensions"]}, fix="install absent"),
    Case("error package.wrong-apex", {"version": "0.9.10", "code": "raise ImportError('no pyramid')"},
         given=NVIDIAS_APEX, fix="uninstall"),
    Case("note package.apex-kernels", {"library": None}, given=NVIDIAS_APEX),
    Case("warning package.numpy", {"version": "2.1.0"},
         given={"name": "numpy", "version": "1.26.4", "torch": "2.2.0+cu121"}, fix="numpy<2"),
    Case("error package.toolkit", {"has_nvcc": False}, given=DEEPSPEED, fix="module load cuda"),
    Case("warning package.cuda-build", {"library": "libbitsandbytes_cuda118.so"},
         given={"name": "bitsandbytes", "library": "libbitsandbytes_cuda121.so"}, fix="bitsandbytes"),
)
