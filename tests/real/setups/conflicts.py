"""The wrong copy of a library wins."""

import shutil

from support.files import call, write
from support.libraries import shared_library
from support.scoreboard import Scoreboard

from .parts import USES_CUDNN, extension, nvjitlink, toolkit_with_old_nvjitlink

board = Scoreboard()
broken, healthy = board.broken, board.healthy


def conda_with_old_libstdcxx(setup):
    lib = setup.copy("conda-cu121").parents[1]
    shutil.copy(setup.asset("old-libstdcxx") / "libstdc++.so.6", setup.work / "old")
    (setup.work / "old").replace((lib / "libstdc++.so.6").resolve())


@broken("library.symbol-version", names=["GLIBCXX_3.4.29", "3.4.28", "ld.so.cache"], fix="gcc/12.2.0")
def system_libstdcxx_too_old(setup):
    setup.use("site-built")
    setup.site_modules()
    setup.first("module load cuda cudnn")


@broken("library.symbol-version", names=["GLIBCXX_3.4.29", "from module gcc/10.2.1"], fix="gcc/12.2.0")
def gcc_module_too_old(setup):
    setup.use("site-built")
    setup.site_modules()
    setup.first("module load cuda cudnn gcc/10.2.1")


@broken("library.symbol-version", names=["RPATH", "conda package libstdcxx"], fix="conda install")
def condas_libstdcxx_too_old_whatever_module_is_loaded(setup):
    conda_with_old_libstdcxx(setup)
    setup.site_modules()
    setup.first("module load gcc/12.2.0")


@broken("library.symbol-version", names=["libstdc++", "LD_PRELOAD"], fix="unset LD_PRELOAD")
def old_libstdcxx_preloaded(setup):
    setup.use("conda-cu121")
    setup.env["LD_PRELOAD"] = str(setup.asset("old-libstdcxx") / "libstdc++.so.6")


@broken("library.symbol-version", names=["libstdc++", "ld.so.cache"], fix="export LD_")
def earlier_import_brings_the_systems_libstdcxx(setup):
    extension(setup, setup.copy("conda-cu121"), "early", "int *touch() { return new int; }",
              "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
    setup.script("import early\nimport torch\n")


@broken("library.symbol-version", names=["GLIBC_2.99", "libnccl.so.2"])
def library_built_on_a_newer_system(setup):
    packages = setup.copy("pypi-cu121")
    libc = shared_library(setup.work, "libm.so.6", "void future(void) {}", versions="GLIBC_2.99 { future; };")
    library = packages / "nvidia/nccl/lib/libnccl.so.2"
    library.unlink()
    call("gcc", "-shared", "-fPIC", "-o", library,
         write(setup.work / "nccl.c", "void future(void); void touch(void) { future(); }"), libc)


@broken("library.symbol", names=["__nvJitLink", "from module cuda/12.1.0", "wheel nvidia-nvjitlink-cu12"],
        fix="module unload cuda/12.1.0")
def users_cuda_module_hides_nvjitlink(setup):
    setup.use("pypi-cu121")
    toolkit_with_old_nvjitlink(setup)
    setup.first("module load cuda")


@broken("library.symbol", names=["__nvJitLink", "nvjitlink-cu12 12.0.140"], fix="nvidia-nvjitlink-cu12")
def nvjitlink_wheel_downgraded(setup):
    packages = setup.copy("pypi-cu121")
    shutil.rmtree(next(packages.glob("nvidia_nvjitlink*")))
    setup.add_wheels(packages, "nvidia-nvjitlink-cu12-12.0.140")


@broken("library.symbol", names=["__nvJitLink", "conda package libnvjitlink"], fix="unset LD_LIBRARY_PATH")
def old_nvjitlink_on_the_path_outranks_condas_runpath(setup):
    setup.use("conda-cu121")
    setup.library_path(nvjitlink(setup, "12.0.140"))


@broken("library.symbol", names=["libnccl.so.2", "LD_PRELOAD"], fix="unset LD_PRELOAD")
def nccl_without_newer_functions_preloaded(setup):
    setup.use("pypi-cu121")
    setup.env["LD_PRELOAD"] = str(shared_library(setup.work, "libnccl.so.2", "void ncclGetVersion(void) {}"))


@broken("library.cudnn", names=["libcudnn_ops_infer.so.8", "libcublas.so.11"], fix="unset LD_LIBRARY_PATH")
def cudnn_part_for_another_cuda_on_the_path(setup):
    setup.use("conda-cu121")
    part = shared_library(setup.work / "cudnn", "libcudnn_ops_infer.so.8", needs=["libcublas.so.11"])
    setup.library_path(part.parent)
    setup.script(USES_CUDNN)
