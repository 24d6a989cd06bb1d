"""Libraries that load, though a simple checker would doubt it."""

from support.files import symlink, write
from support.libraries import shared_library
from support.scoreboard import Scoreboard

from .parts import USES_CUDNN, nccl_elsewhere, publish, nvjitlink, split_site, toolkit_with_old_nvjitlink

board = Scoreboard()
broken, healthy = board.broken, board.healthy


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
    setup.script("import os, torch\nassert os.environ['CUDA_HOME'] in os.environ['LD_LIBRARY_PATH']\n")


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
def old_libstdcxx_on_the_path_that_condas_rpath_outranks(setup):
    setup.use("conda-cu121")
    setup.library_path(setup.asset("old-libstdcxx"))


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
    packages, nccl = nccl_elsewhere(setup)
    write(packages / "hook.pth", f"import ctypes; ctypes.CDLL('{nccl}')\n")
    publish(packages, "hook", "hook.pth")


@healthy(warns="library.missing")
def users_own_start_up_hook_that_loads_the_missing_library(setup):
    packages, nccl = nccl_elsewhere(setup)
    setup.profile = "cu121"
    setup.modules.standard()
    write(packages / "hook.pth", f"import ctypes; ctypes.CDLL('{nccl}')\n")


@healthy(warns="library.missing", static_differs=True)
def users_own_package_that_loads_the_missing_library(setup):
    packages, nccl = nccl_elsewhere(setup)
    write(packages / "mine.py", f"import ctypes; ctypes.CDLL('{nccl}')\n")
    setup.script("import mine, torch\n")


@healthy(warns="library.missing")
def broken_torch_that_the_script_does_not_use_under_a_profile(setup):
    setup.use("site-built")
    setup.profile = "cpu"
    setup.script("import json, jinja2\n")


@healthy(warns="torch.cpu-only")
def cpu_only_torch_that_the_script_does_not_use(setup):
    setup.use("conda-cpu")
    setup.site_modules()
    setup.profile = "cu121"
    setup.script("import json, numpy\n")


@healthy(warns="library.missing")
def broken_torch_that_the_script_does_not_use(setup):
    setup.use("site-built")
    setup.script("import json\n")


@healthy()
def pip_in_an_environment_whose_torch_is_broken(setup):
    setup.use("site-built")
    setup.command = ["python", "-m", "pip", "--version"]


@healthy(warns="library.cudnn")
def cudnn_that_cannot_load_and_is_not_used(setup):
    setup.use("conda-cu121")
    part = shared_library(setup.work / "cudnn", "libcudnn_ops_infer.so.8", needs=["libcublas.so.11"])
    setup.library_path(part.parent)


@healthy(warns="library.cudnn")
def cudnn_that_cannot_load_and_is_not_used_under_a_profile(setup):
    setup.use("conda-cu121")
    part = shared_library(setup.work / "cudnn", "libcudnn_ops_infer.so.8", needs=["libcublas.so.11"])
    setup.library_path(part.parent)
    setup.site_modules()
    setup.profile = "cu121"
    setup.script("import torch\ntorch.backends.cudnn.benchmark = True\n")
