"""Faults whose printed pip command is really run, against a folder of wheels; and DeepSpeed."""

from support.environments import site_packages
from support.files import link_tree, write
from support.scoreboard import Scoreboard

from .parts import publish, with_torchvision, without_wheels

board = Scoreboard()
broken, healthy = board.broken, board.healthy


@broken("torch.requirement", names="typing_extensions", fix="pip install", cures=True)
def pip_installs_the_requirement(setup):
    without_wheels(packages := setup.copy("pypi-cu121"), "typing_extensions-*")
    (packages / "typing_extensions.py").unlink()
    setup.offer_wheels()


@broken("library.broken", names="libcudart.so.12", fix="--force-reinstall", cures=True)
def pip_replaces_the_damaged_wheel(setup):
    write(setup.copy("pypi-cu121") / "nvidia/cuda_runtime/lib/libcudart.so.12", "")
    setup.offer_wheels()


@broken("library.missing", names="libcudart.so.12", fix="torch==2.3.0", cures=True)
def pip_restores_the_uninstalled_wheel(setup):
    without_wheels(setup.copy("pypi-cu121"), "nvidia_cuda_runtime*", "nvidia/cuda_runtime")
    setup.offer_wheels()


@broken("library.symbol", names="__nvJitLink", fix="nvidia-nvjitlink-cu12>", cures=True)
def pip_upgrades_the_old_wheel(setup):
    without_wheels(packages := setup.copy("pypi-cu121"), "nvidia_nvjitlink*")
    setup.add_wheels(packages, "nvidia-nvjitlink-cu12-12.0.140")
    setup.offer_wheels()


@broken("torch.extension", names="torchvision", fix="torchvision", cures=True)
def pip_picks_the_torchvision_for_this_torch(setup):
    with_torchvision(setup, "0.20.1")
    setup.offer_wheels()


@broken("torch.extension-abi", names="torchvision", fix="torchvision", cures=True)
def pip_picks_the_torchvision_with_this_abi(setup):
    with_torchvision(setup, "0.22.0")
    setup.offer_wheels()


SIMULATED_GPU = """
import sys, types

class Hook:
    def find_spec(self, name, *rest):
        if name == "deepspeed.accelerator":
            import torch
            torch.cuda.is_available = lambda: True
            torch.cuda.get_device_properties = lambda device: types.SimpleNamespace(major=8, minor=0)

sys.meta_path.insert(0, Hook())
"""


def with_deepspeed(setup):
    packages = link_tree(setup.asset("deepspeed"), setup.copy("pypi-cu121"))
    setup.env["CUDA_HOME"] = str(setup.asset("site-modules") / "cuda/12.1.1")
    setup.script("import deepspeed\n")
    return packages


@healthy()
def deepspeed_without_nvcc_or_a_gpu(setup):
    with_deepspeed(setup)


@broken("package.toolkit", names="cuda/12.1.1/bin/nvcc", fix="module load cuda", static_differs=True)
def deepspeed_without_nvcc_on_a_gpu_node(setup):
    """DeepSpeed looks for nvcc only if it sees a GPU, so a start-up hook simulates one."""
    write(with_deepspeed(setup) / "gpu.pth", "import simulated_gpu\n")
    write(site_packages(setup.work / "env") / "simulated_gpu.py", SIMULATED_GPU)
    publish(site_packages(setup.work / "env"), "simulated_gpu", "gpu.pth", "simulated_gpu.py")
    setup.env["DS_ACCELERATOR"] = "cuda"
