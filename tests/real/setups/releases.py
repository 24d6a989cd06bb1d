"""Other releases of torch, from 1.13 to the newest. They need 15 GB more."""

from support.environments import site_packages
from support.files import link_tree
from support.libraries import shared_library
from support.scoreboard import Scoreboard

from .parts import USES_CUDNN, split_site, wheel, without_wheels

board = Scoreboard()
broken, healthy = board.broken, board.healthy


def real_toolkit(setup):
    return setup.asset("site-modules") / "cuda/12.1.1/lib64"


@healthy()
def old_wheel(setup):
    setup.use("pypi-old")
    setup.script(USES_CUDNN)


@healthy()
def old_wheel_keeps_its_cudnn_under_a_profile_with_another(setup):
    setup.use("pypi-old")
    setup.site_modules()
    setup.cluster.site('profiles = { cu121 = { modules = { "cuda/12.1.1", "cudnn/8.9.2" } } },')
    setup.profile = "cu121"
    setup.script("import torch\nassert torch.backends.cudnn.version() == 8500\n")


@healthy()
def old_wheel_with_its_wheels_elsewhere(setup):
    split_site(setup, "pypi-old")


@healthy()
def cu124_wheel_preloads_its_own_nvjitlink(setup):
    setup.use("pypi-cu124")
    setup.library_path(wheel(setup, "pypi-cu121", "nvjitlink/lib"))
    setup.script(USES_CUDNN)


@healthy()
def cu124_wheel_keeps_its_cublaslt_under_our_cuda_12_1(setup):
    setup.use("pypi-cu124")
    setup.site_modules()
    setup.profile = "cu121"
    setup.script("import torch\nassert 'site-modules/cuda' not in open('/proc/self/maps').read()\n")


@healthy()
def cu124_wheel_whose_rpath_outranks_the_users_cuda_12_1(setup):
    setup.use("pypi-cu124")
    setup.library_path(real_toolkit(setup))
    setup.script("import torch\nassert '12.1.1/lib64/libcublas' not in open('/proc/self/maps').read()\n")


@healthy()
def newest_wheel(setup):
    setup.use("pypi-newest")
    setup.script(USES_CUDNN)


@healthy()
def newest_wheel_with_its_wheels_elsewhere(setup):
    split_site(setup, "pypi-newest")


@healthy()
def newest_wheel_under_a_cuda_12_profile(setup):
    setup.use("pypi-newest")
    setup.site_modules()
    setup.profile = "cu121"
    setup.script(USES_CUDNN)


@healthy()
def conda_build_that_finds_mkl_through_the_interpreters_rpath(setup):
    setup.use("conda-cpu")
    setup.profile = "cpu"


@healthy(warns="library.mixed")
def conda_build_with_the_users_cudnn_of_another_patch_release(setup):
    setup.use("conda-cu121")
    setup.library_path(wheel(setup, "pypi-cu121", "cudnn/lib"))
    setup.script(USES_CUDNN)


@broken("torch.cpu-only", names="2.6.0", fix="CONDA_OVERRIDE_CUDA=12.1")
def cpu_only_build_under_a_cuda_profile(setup):
    setup.use("conda-cpu")
    setup.site_modules()
    setup.profile = "cu121"
    setup.script("import torch\nassert torch.backends.cuda.is_built()\n")


@broken("library.missing", names="libmkl", fix="mkl=")
def conda_build_without_mkl(setup):
    for library in list(setup.copy("conda-cpu").parents[1].glob("libmkl_core*")):
        library.unlink()


@broken("library.missing", names="libcudnn.so.8", fix="torch==1.13.1")
def old_wheel_without_cudnn(setup):
    without_wheels(setup.copy("pypi-old"), "nvidia_cudnn*", "nvidia/cudnn")


@broken("library.symbol", names=["libcublasLt", "LD_LIBRARY_PATH"], fix="unset LD_LIBRARY_PATH")
def old_wheel_with_a_foreign_cublaslt(setup):
    setup.use("pypi-old")
    shared_library(setup.work / "cuda", "libcublasLt.so.11", "void f(void) {}",
                   versions="libcublasLt.so.11 { f; };")
    setup.library_path(setup.work / "cuda")


@broken("library.cudnn", names=["8.9", "8.5.0"], fix="unset LD_LIBRARY_PATH")
def older_cudnn_parts_on_the_path(setup):
    setup.use("pypi-cu121")
    setup.library_path(wheel(setup, "pypi-old", "cudnn/lib"))
    setup.script(USES_CUDNN)


@broken("library.cudnn", names=["8.9", "8.5.0", "from module cudnn/8.5.0"], fix="cudnn/8.9.2")
def site_build_with_an_older_cudnn_module(setup):
    setup.use("site-built")
    setup.modules.add("cudnn/8.5.0", prefix=wheel(setup, "pypi-old", "cudnn"))
    setup.site_modules()
    setup.library_path(wheel(setup, "pypi-old", "cublas/lib"))
    setup.first("module load cuda gcc/12.2.0 cudnn/8.5.0")
    setup.script(USES_CUDNN)


@broken("library.symbol", names=["__nvJitLink", "_12_4"], fix="unset LD_LIBRARY_PATH")
def cusparse_12_4_with_the_users_cuda_12_1(setup):
    packages = setup.copy("pypi-cu121")
    for name in ("cusparse", "nvjitlink"):
        link_tree(wheel(setup, "pypi-cu124", name), packages / "nvidia" / name)
    setup.library_path(real_toolkit(setup))


@broken("library.missing", names="libcusparseLt.so.0", fix="torch==2.6.0")
def cu124_wheel_without_cusparselt(setup):
    without_wheels(setup.copy("pypi-cu124"), "nvidia_cusparselt*", "cusparselt")


@broken("library.cudnn", names="libcudnn_graph.so.9", fix="nvidia-cudnn-cu12==9.1.0.70")
def cudnn_9_part_deleted(setup):
    (setup.copy("pypi-cu124") / "nvidia/cudnn/lib/libcudnn_graph.so.9").unlink()
    setup.script(USES_CUDNN)


@broken("library.missing", names="libcudnn.so.9", fix="export LD_LIBRARY_PATH")
def split_site_whose_fallback_the_users_toolkit_prevents(setup):
    split_site(setup, "pypi-cu124")
    setup.library_path(real_toolkit(setup))


@broken("library.missing", names="libcudart.so.13", fix="torch==2.16.0")
def newest_wheel_without_its_dependencies(setup):
    without_wheels(setup.copy("pypi-newest"), "nvidia*")


@broken("library.symbol", names=["nccl", "libnccl.so.2"], fix="nvidia-nccl-cu13")
def newest_wheel_whose_nccl_a_cuda_12_wheel_overwrote(setup):
    link_tree(wheel(setup, "pypi-cu121", "nccl"), setup.copy("pypi-newest") / "nvidia/nccl")


@broken("torch.extension", names=["torchvision", "libcudart.so.12"], fix="torchvision")
def newest_wheel_with_an_old_torchvision(setup):
    setup.add_wheels(setup.copy("pypi-newest"), "pillow-10.3.0", "torchvision-0.18.0")
    setup.script("import torchvision\n")


@healthy(warns="library.cudnn")
def older_cudnn_that_the_script_does_not_ask_about(setup):
    setup.use("pypi-cu121")
    setup.library_path(wheel(setup, "pypi-old", "cudnn/lib"), wheel(setup, "pypi-old", "cublas/lib"))


@healthy(warns="torch.cpu-only")
def cpu_only_build_that_the_script_replaces_by_its_own(setup):
    setup.use("conda-cpu")
    setup.site_modules()
    setup.profile = "cu121"
    python = setup.asset("pypi-cu121") / "bin/python"
    setup.script(f"import os\nos.execv('{python}', ['{python}', '-c', 'import torch'])\n")


def old_wheel_with_numpy_2(setup):
    packages = setup.copy("pypi-old")
    without_wheels(packages, "numpy*")
    for folder in site_packages(setup.asset("pypi-newest")).glob("numpy*"):
        link_tree(folder, packages / folder.name)


@healthy(warns="package.numpy")
def numpy_2_that_an_old_wheel_never_meets(setup):
    old_wheel_with_numpy_2(setup)


@broken("package.numpy", names=["torch 1.13.1", "numpy 2.2.6"], fix="numpy<2", cures=True, dies_later=True)
def numpy_2_under_an_old_wheel(setup):
    old_wheel_with_numpy_2(setup)
    setup.offer_wheels()
    setup.script("import torch\ntorch.ones(1).numpy()\n")
