"""The scoreboard's cases for libraries, builds and compiled packages, on torch 2.3 from PyPI and conda-forge."""

import shutil

from support.files import call, link_tree, symlink, write
from support.libraries import shared_library
from support.scoreboard import Scoreboard

board = Scoreboard()
broken, healthy = board.broken, board.healthy

USES_CUDNN = "import torch\nprint(torch.backends.cudnn.version())\n"
USES_TORCHVISION = "import torch\nimport torchvision\ntorchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 1)\n"


def nvjitlink(setup, version):
    return setup.asset("spare-parts") / f"nvidia-nvjitlink-cu12-{version}/nvidia/nvjitlink/lib"


def toolkit_with_old_nvjitlink(setup):
    """cuda/12.1.0: the site's real toolkit, with an nvJitLink that cuSPARSE 12.1 cannot use."""
    prefix = link_tree(setup.asset("site-modules") / "cuda/12.1.1", setup.work / "cuda")
    link_tree(nvjitlink(setup, "12.0.140"), prefix / "lib64")
    setup.modules.add("cuda/12.1.0", prefix=prefix, env={"CUDA_HOME": prefix})


def split_site(setup):
    """The nvidia-* wheels in another sys.path entry than torch, where its RPATH does not lead."""
    packages = setup.copy("pypi-cu121")
    (setup.work / "other").mkdir()
    (packages / "nvidia").rename(setup.work / "other/nvidia")
    write(packages / "other.pth", str(setup.work / "other"))


def extension(setup, packages, name, source, *options):
    """A real Python extension module. `source` is C++, and its function touch() is what links it to things."""
    code = f"""{source}
        struct Definition {{ long count; void *type, *init; long index; void *copy; const char *name, *doc;
                            long size; void *rest[5]; }} definition = {{1, 0, 0, 0, 0, "{name}", 0, -1}};
        extern "C" void *PyModule_Create2(Definition *, int);
        extern "C" void *PyInit_{name}() {{ return PyModule_Create2(&definition, 3); }}"""
    call("g++", "-shared", "-fPIC", "-o", packages / f"{name}.so", write(setup.work / f"{name}.cpp", code), *options)


def fused_kernels(setup, abi):
    """Stands in for flash-attn, which PyPI has only as source."""
    packages = setup.copy("pypi-cu121")
    extension(setup, packages, "fused_kernels",
              "#include <c10/util/Exception.h>\nvoid touch() { throw c10::Error({}, std::string()); }",
              "-std=c++17", f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-I{packages}/torch/include",
              f"-L{packages}/torch/lib", "-Wl,--no-as-needed", "-lc10")
    setup.site_modules()
    setup.first("module load gcc/12.2.0")
    setup.script("import torch\nimport fused_kernels\n")


def with_torchvision(setup, version, script=USES_TORCHVISION):
    setup.add_wheels(setup.copy("pypi-cu121"), "pillow-10.3.0", f"torchvision-{version}")
    setup.script(script)


def conda_with_old_libstdcxx(setup):
    lib = setup.copy("conda-cu121").parents[1]
    shutil.copy(setup.asset("old-libstdcxx") / "libstdc++.so.6", setup.work / "old")
    (setup.work / "old").replace((lib / "libstdc++.so.6").resolve())


# Healthy.

@healthy()
def pip_wheel_with_no_cuda_on_any_path(setup):
    setup.use("pypi-cu121")
    setup.script(USES_CUDNN)


@healthy()
def conda_build_with_no_cuda_on_any_path(setup):
    setup.use("conda-cu121")
    setup.script(USES_CUDNN)


@healthy()
def site_build_with_its_modules_loaded_by_hand(setup):
    setup.use("site-built")
    setup.site_modules()
    setup.first("module load cuda cudnn gcc/12.2.0")


@healthy()
def site_build_under_the_profile(setup):
    setup.use("site-built")
    setup.site_modules()
    setup.profile = "cu121"
    setup.script(USES_CUDNN)


@healthy()
def stripped_conda_build_under_auto(setup):
    setup.use("conda-stripped")
    setup.site_modules()
    setup.profile = "auto"


@healthy()
def wheels_found_only_by_torchs_own_fallback(setup):
    split_site(setup)


@healthy()
def split_site_keeps_working_under_our_cuda_module(setup):
    split_site(setup)
    setup.site_modules()
    setup.profile = "cu121"


@healthy()
def our_cuda_module_has_an_old_nvjitlink(setup):
    setup.use("pypi-cu121")
    toolkit_with_old_nvjitlink(setup)
    setup.profile = "cu121"
    setup.script("import os, torch\nassert os.environ['CUDA_HOME'] + '/lib64' in os.environ['LD_LIBRARY_PATH']\n")


@healthy()
def our_cudnn_module_would_displace_condas_parts(setup):
    setup.use("conda-cu121")
    setup.site_modules()
    setup.cluster.site('profiles = { cu121 = { modules = { "cuda/12.1.1", "cudnn/8.9.2" } } },')
    setup.profile = "cu121"
    setup.script("import os, torch\nassert torch.backends.cudnn.version() == 8907\n"
                 "assert 'cudnn' in os.environ['CPATH']\n")


@healthy()
def self_contained_wheel_under_a_profile_with_gaps(setup):
    setup.use("pypi-cu121")
    setup.modules.cuda("11.8.0")
    setup.profile = "cu118"


@healthy()
def newer_nvjitlink_on_the_path(setup):
    setup.use("pypi-cu121")
    setup.library_path(nvjitlink(setup, "12.4.127"))


@healthy()
def old_libraries_on_the_path_that_condas_rpath_outranks(setup):
    setup.use("conda-cu121")
    setup.library_path(setup.asset("old-libstdcxx"), nvjitlink(setup, "12.0.140"))


@healthy()
def junk_on_the_path_that_is_never_chosen(setup):
    setup.use("pypi-cu121")
    foreign = setup.asset("spare-parts") / "torch-aarch64/torch/lib/libc10.so"
    write(setup.work / "junk/libnvJitLink.so.12", foreign.read_bytes())
    write(setup.work / "junk/libcudart.so.12", "")
    write(setup.work / "closed/libnvJitLink.so.12", "")
    (setup.work / "closed").chmod(0)
    setup.library_path(setup.work / "junk", setup.work / "closed", symlink(setup.work / "loop", "loop"),
                       setup.work / "train.py", setup.work / "nowhere")
    setup.env["LD_PRELOAD"] = "libabsent.so"


@healthy()
def spaces_and_accents_in_the_path(setup):
    setup.copy("pypi-cu121", "mes données/环境")


@healthy()
def everything_loaded_globally(setup):
    (setup.copy("pypi-cu121") / "torch/lib/libtorch_global_deps.so").unlink()
    setup.env["TORCH_USE_RTLD_GLOBAL"] = "1"


@healthy(static_differs=True)
def start_up_hook_that_loads_the_missing_library(setup):
    packages = setup.copy("pypi-cu121")
    (packages / "nvidia/nccl").rename(setup.work / "nccl")
    write(packages / "hook.pth", f"import ctypes; ctypes.CDLL('{setup.work}/nccl/lib/libnccl.so.2')\n")


@healthy()
def matching_torchvision_and_torchaudio(setup):
    with_torchvision(setup, "0.18.0", USES_TORCHVISION + "import torchaudio\n")
    setup.add_wheels(setup.activate(setup.work / "env"), "torchaudio-2.3.0")


@healthy()
def mismatched_torchvision_that_is_not_imported(setup):
    with_torchvision(setup, "0.20.1", "import torch\n")


@healthy()
def mismatched_torchvision_whose_failure_is_caught(setup):
    with_torchvision(setup, "0.20.1", "import torch\ntry:\n    import torchvision\nexcept Exception:\n    pass\n")


@healthy(warns="torch.extension", static_differs=True)
def mismatched_xformers_that_only_complains(setup):
    setup.add_wheels(setup.copy("pypi-cu121"), "xformers-0.0.28.post3")
    setup.script("import torch\nimport xformers\n")


@healthy()
def extension_with_torchs_own_abi(setup):
    fused_kernels(setup, abi=0)


@healthy(warns="library.missing")
def broken_torch_that_the_script_does_not_use(setup):
    setup.use("site-built")
    setup.script("import json\n")


@healthy()
def pip_in_an_environment_whose_torch_is_broken(setup):
    setup.use("site-built")
    setup.command = ["python", "-m", "pip", "--version"]


# A library is missing or unusable.

@broken("library.missing", names="libcudart.so.12", fix="cuda/12.1.1")
def site_build_without_modules(setup):
    setup.use("site-built")
    setup.site_modules()


@broken("library.missing", names="libcudnn.so.8", fix="cudnn/8.9.2")
def site_build_without_cudnn(setup):
    setup.use("site-built")
    setup.site_modules()
    setup.first("module load cuda gcc/12.2.0")


@broken("library.missing", names="libcudart.so.12", fix="--torch-env=cu121")
def site_build_under_the_wrong_profile(setup):
    setup.use("site-built")
    setup.site_modules()
    setup.modules.cuda("11.8.0")
    setup.profile = "cu118"


@broken("library.missing", names="libcudart.so.12", fix="pip install torch==2.3.0")
def wheel_installed_without_its_dependencies(setup):
    for wheel in list(setup.copy("pypi-cu121").glob("nvidia*")):
        shutil.rmtree(wheel)


@broken("library.missing", names="libcufft.so.11", fix="nvidia-cufft-cu12==11.0.2.54")
def one_library_deleted_to_save_quota(setup):
    (setup.copy("pypi-cu121") / "nvidia/cufft/lib/libcufft.so.11").unlink()


@broken("library.missing", names="libcudart.so.12", fix="cuda-cudart=")
def conda_library_deleted(setup):
    setup.use("conda-stripped")


@broken("library.missing", names="libcupti.so.12", fix="extras/CUPTI/lib64")
def cupti_in_a_folder_that_the_module_leaves_out(setup):
    setup.use("site-built")
    prefix = link_tree(setup.asset("site-modules") / "cuda/12.1.1", setup.work / "cuda")
    (prefix / "extras/CUPTI/lib64").mkdir(parents=True)
    (prefix / "lib64/libcupti.so.12").rename(prefix / "extras/CUPTI/lib64/libcupti.so.12")
    setup.modules.add("toolkit/12.1", prefix=prefix, env={"CUDA_HOME": prefix})
    setup.site_modules()
    setup.first("module load toolkit cudnn gcc/12.2.0")


@broken("library.broken", names=["libtorch_cpu.so", "cut short"], fix="torch==2.3.0")
def library_cut_short_by_a_full_disk(setup):
    library = setup.copy("pypi-cu121") / "torch/lib/libtorch_cpu.so"
    with library.open("rb") as whole:
        write(library, whole.read(1 << 20))


@broken("library.broken", names=["libnccl.so.2", "is empty"], fix="nvidia-nccl-cu12==2.20.5")
def empty_library(setup):
    write(setup.copy("pypi-cu121") / "nvidia/nccl/lib/libnccl.so.2", "")


@broken("library.broken", names=["junk/libnvJitLink.so.12", "not an ELF"], fix="unset LD_LIBRARY_PATH")
def text_file_in_place_of_a_library_on_the_path(setup):
    setup.use("pypi-cu121")
    setup.library_path(write(setup.work / "junk/libnvJitLink.so.12", "<html>404</html>\n" * 9).parent)


@broken("library.broken", names=["libc10.so", "loop"])
def link_loop(setup):
    symlink(setup.copy("pypi-cu121") / "torch/lib/libc10.so", "libc10.so")


@broken("library.broken", names=["libcurand.so.10", "may not be read"])
def folder_that_the_user_may_not_read(setup):
    (setup.copy("pypi-cu121") / "nvidia/curand/lib").chmod(0o700)


@broken("library.address-space", names="ulimit -v", fix="ulimit -v unlimited")
def address_space_limit(setup):
    setup.use("pypi-cu121")
    setup.first("ulimit -Sv 1000000")


@broken("library.architecture", names="aarch64")
def aarch64_wheel_in_an_x86_environment(setup):
    packages = setup.copy("pypi-cu121")
    shutil.rmtree(packages / "torch")
    setup.add_wheels(packages, "torch-aarch64")


# The wrong copy wins.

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


@broken("library.symbol-version", names=["libstdc++", "RPATH", "conda package libstdcxx"], fix="conda install")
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
    call("gcc", "-shared", "-fPIC", "-o", library, libc,
         write(setup.work / "nccl.c", "void future(void); void touch(void) { future(); }"))


@broken("library.symbol", names=["__nvJitLink", "from module cuda/12.1.0", "wheel nvidia-nvjitlink-cu12"],
        fix="module unload cuda/12.1.0")
def users_cuda_module_hides_nvjitlink(setup):
    setup.use("pypi-cu121")
    toolkit_with_old_nvjitlink(setup)
    setup.first("module load cuda")


@broken("library.symbol", names=["__nvJitLink", "nvidia-nvjitlink-cu12 12.0.140"], fix="nvidia-nvjitlink-cu12")
def nvjitlink_wheel_downgraded(setup):
    packages = setup.copy("pypi-cu121")
    shutil.rmtree(next(packages.glob("nvidia_nvjitlink*")))
    setup.add_wheels(packages, "nvidia-nvjitlink-cu12-12.0.140")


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


# The build itself.

@broken("torch.python-version", names="cpython-310")
def torch_of_another_python_on_pythonpath(setup):
    setup.use("pypi-cu121")
    conda = setup.asset("conda-cu121") / "lib/python3.10/site-packages"
    setup.env["PYTHONPATH"] = str(symlink(setup.work / "borrowed/torch", conda / "torch").parent)


@broken("torch.incomplete", names="_C", fix="torch==2.3.0")
def core_module_purged_from_scratch(setup):
    next(setup.copy("pypi-cu121").glob("torch/_C.*.so")).unlink()


@broken("torch.incomplete", names="version.py")
def version_file_purged_from_scratch(setup):
    (setup.copy("pypi-cu121") / "torch/version.py").unlink()


@broken("torch.requirement", names="typing_extensions", fix="pip install typing_extensions")
def requirement_not_installed(setup):
    packages = setup.copy("pypi-cu121")
    (packages / "typing_extensions.py").unlink()
    shutil.rmtree(next(packages.glob("typing_extensions-*")))


@broken("library.missing", names="libcudart.so.12", static_differs=True)
def broken_torch_imported_through_another_package(setup):
    write(setup.copy("site-built") / "trainer/__init__.py", "import torch\n")
    setup.script("import trainer\n")


# Compiled packages.

@broken("torch.extension", names=["torchvision", "_C.so"], fix="torch==2.3.0 torchvision")
def torchvision_for_a_newer_torch(setup):
    with_torchvision(setup, "0.20.1")


@broken("torch.extension-abi", names=["torchvision", "cxx11abiTRUE"], fix="torch==2.3.0 torchvision")
def torchvision_with_the_other_abi(setup):
    with_torchvision(setup, "0.22.0", "import torchvision\n")


@broken("torch.extension", names="libtorchaudio.so", fix="torch==2.3.0 torchaudio")
def torchaudio_for_a_newer_torch(setup):
    setup.add_wheels(setup.copy("pypi-cu121"), "torchaudio-2.5.1")
    setup.script("import torch\nimport torchaudio\n")


@broken("torch.extension-abi", names=["fused_kernels", "cxx11abiTRUE"], fix="--no-build-isolation")
def extension_with_the_other_abi(setup):
    fused_kernels(setup, abi=1)


@broken("library.symbol-version", names=["newer needs GLIBCXX_3.4.29"], fix="gcc/12.2.0")
def extension_compiled_under_a_gcc_module_that_is_not_loaded(setup):
    extension(setup, setup.copy("pypi-cu121"), "newer",
              "#include <vector>\nvoid touch(std::size_t size) { std::vector<int> numbers(size); }")
    setup.site_modules()
    setup.script("import torch\nimport newer\n")


test_scoreboard = board.test()
