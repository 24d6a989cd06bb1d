"""device.* and driver.*, on NVIDIA's and AMD's own file formats.

A device file of mode 0 stands for one that the device cgroup withholds.
"""

from dataclasses import replace

import pytest

from support import vendors
from support.cases import Case, cases
from support.files import symlink, write
from support.hardware import NvidiaDriver, NvidiaGpu, two_gpus
from support.jobs import PYTHON
from support.libraries import shared_library
from support.manual import venv
from support.nodes import Node, in_step, stand_in_torch
from support.vendors import AmdDriver, File, NvidiaLibraries, Without, two_amd_gpus

GPU0, GPU1 = two_gpus()
HEALTHY = [NvidiaDriver(), GPU0, GPU1]
ONLY_GPU1 = [NvidiaDriver(), replace(GPU0, mode=0), GPU1]
SLICED = [*ONLY_GPU1, vendors.mig_slice(1)]
MIG = "MIG-4b5c6d7e-0000-5000-8000-000000000001"
EXCLUDE = "--exclude=gpu01"
NONE_OPEN = [NvidiaDriver(), replace(GPU0, mode=0), replace(GPU1, mode=0)]
AMD = [AmdDriver(), *two_amd_gpus()]
CONSOLE = replace(vendors.unclaimed_a100(), device=0x1FB2, pci_class=0x0300)


def given(indexes, visible, **more):
    return in_step(SLURM_STEP_GPUS=indexes, CUDA_VISIBLE_DEVICES=visible, **more)


def judge(host, parts=HEALTHY, env=None, profile="nvidia", workers=None):
    launcher = ()
    if workers:
        python, _ = venv(host)
        launcher = (write(python.with_name("torchrun"), f"#!{python}\n", 0o755), "--standalone",
                    f"--nproc-per-node={workers}", host.write("train.py", ""))
    return Node(host, parts).check(profile, *launcher, env=env)


def on_step(indexes, visible, parts=HEALTHY, **more):
    return {"parts": parts, "env": given(indexes, visible, **more)}


ONE_GPU = on_step("0", "0")
CONFINED = on_step("1", "0", ONLY_GPU1)
RANKS = {"SLURM_GPUS_ON_NODE": "2", "SLURM_STEP_TASKS_PER_NODE": "2", "MASTER_ADDR": "gpu01"}
SECOND_TASK = {"SLURM_STEP_TASKS_PER_NODE": "2", "SLURM_LOCALID": "1"}

test_device = cases(
    judge,
    Case("error device.not-requested", {"parts": NONE_OPEN}, {"env": in_step()}, fix="--gres=gpu:1"),
    Case("error device.not-requested", {"parts": [vendors.bmc_video()]}, {"env": in_step()},
         fix="--gres=gpu:1"),
    Case("error device.not-requested", {"env": in_step(CUDA_VISIBLE_DEVICES="NoDevFiles")},
         {"env": in_step()}, fix="--gres=gpu:1"),
    Case("error device.not-requested", {"parts": [AMD[0], *(replace(gpu, mode=0) for gpu in AMD[1:])]},
         {"parts": AMD, "profile": "amd", "env": in_step()}),
    Case("warning device.none-in-step", {"parts": NONE_OPEN, "env": in_step(SLURM_JOB_GPUS="0")}, ONE_GPU,
         fix="srun --gres=gpu:1 COMMAND"),
    Case("error device.absent", {"parts": [vendors.nvswitch()]}, fix="srun --gres=gpu:1 COMMAND"),
    Case("error device.wrong-vendor", {"parts": AMD}, ONE_GPU, fix="torch-env list"),
    Case("error device.hidden", on_step("1", "7"), on_step("1", "1"), fix="export CUDA_VISIBLE_DEVICES=1"),
    Case("error device.hidden", {"env": given("1", "1")}, CONFINED, fix="unset CUDA_VISIBLE_DEVICES"),
    Case("error device.hidden", {"env": given("1", GPU0.uuid)}, CONFINED, fix="unset CUDA_VISIBLE_DEVICES"),
    Case("error device.not-permitted", {"parts": NONE_OPEN}, CONFINED, fix=EXCLUDE),
    Case("error device.not-requested", {"parts": [CONSOLE]}, {"env": in_step()}, fix="--gres=gpu:1"),
    Case("error device.wrong-vendor", {"parts": [*AMD, CONSOLE]}, ONE_GPU, fix="torch-env list"),
    Case("error device.no-driver", {"parts": [CONSOLE]}, ONE_GPU, fix=EXCLUDE),
    Case("error device.no-driver", {"parts": [vendors.unclaimed_a100()]}, ONE_GPU, fix=EXCLUDE),
    Case("error device.no-driver",
         {"parts": [replace(vendors.unclaimed_a100(), vendor=0x1002, device=0x7408)]},
         {"parts": AMD, "profile": "amd"}),
    Case("error device.lost", {"parts": [NvidiaDriver(), GPU0, vendors.unclaimed_a100()]}, on_step("1", "1"),
         fix=EXCLUDE),
    Case("error device.lost", {"parts": [vendors.bmc_video()]}, ONE_GPU, fix=EXCLUDE),
    Case("error device.lost", {"parts": [*ONLY_GPU1, Without("dev/nvidia1")]}, CONFINED, fix=EXCLUDE),
    Case("warning device.lost", {"parts": [NvidiaDriver(), GPU0]}, on_step("0,1", "0,1"), fix=EXCLUDE),
    Case("warning device.outside-allocation", on_step("1", "0"), on_step("1", "1"),
         fix="export CUDA_VISIBLE_DEVICES=1"),
    Case("warning device.too-few", {"workers": 3}, {"workers": 2}, fix="--gres=gpu:3"),
    Case("warning device.peers-confined", on_step("1", "0", ONLY_GPU1, **RANKS), on_step("1", "1", **RANKS),
         fix="--gpu-bind=none"),
    Case("note device.local-rank", on_step("1", "1", **SECOND_TASK), on_step("0,1", "0,1", **SECOND_TASK),
         fix="--torch-dist"),
    Case("warning device.mig-slices", {"env": given("9", f"{MIG},{MIG[:-1]}2")},
         {**on_step("9", MIG, SLICED), "workers": 1}, shows="2 MIG slices"),
)


def with_driver(host, driver="535.216.03", more=(), architectures="sm_80", libcuda=None, stub=None,
                serves=""):
    """A cu121 job. `libcuda` is the release of one on its search path, and `stub` a stub's name there."""
    python, site = venv(host)
    stand_in_torch(site, "2.3.0+cu121", cuda="12.1", architectures=architectures)
    if libcuda:
        vendors.libcuda(host.work / "lib", libcuda, serves)
    if stub:
        symlink(host.work / "lib" / stub, shared_library(host.work / "stubs", "libcuda.so.1"))
    node = Node(host, [NvidiaDriver(driver), GPU0, GPU1, NvidiaLibraries(driver), *more])
    return node.check("nvidia", python, "-c", "import torch",
                      env=given("0", "0", LD_LIBRARY_PATH=str(host.work / "lib")))


test_driver = cases(
    with_driver,
    Case("error driver.stub", {"stub": "libcuda.so.1"}, fix="unset LD_LIBRARY_PATH"),
    Case("warning driver.stub-on-path", {"stub": "libcuda.so"}, fix="unset LD_LIBRARY_PATH"),
    Case("error driver.mismatch", {"libcuda": "470.42.01"}, {"libcuda": "535.216.03"}, shows="error 803"),
    Case("error driver.mismatch", {"serves": "570,580,590,595"},
         {"libcuda": "595.45.04", "serves": "535,570,580,590,595"}, shows="does not list that branch"),
    Case("warning driver.no-uvm", {"more": [Without("dev/nvidia-uvm")]}, fix=EXCLUDE),
    Case("error driver.too-old", {"driver": "470.57.02"}, fix="/whl/cu118"),
    Case("note driver.minor-version", {"driver": "525.60.13"}),
    Case("error driver.architecture", {"architectures": "sm_90"}, shows="sm_80"),
)


SOUND = {
    "outside a job": (HEALTHY, {}),
    "a whole node with no GRES": (HEALTHY, in_step()),
    "renumbered by the cgroup": (ONLY_GPU1, given("1", "0")),
    "by UUID": (HEALTHY, given("1", GPU1.uuid)),
    "by the start of a UUID": (ONLY_GPU1, given("1", GPU1.uuid[:12])),
    "a MIG slice": (SLICED, given("9", MIG)),
    "a shard": (ONLY_GPU1, in_step(SLURM_SHARDS_ON_NODE="1", CUDA_VISIBLE_DEVICES="0")),
    "turned off on purpose": (HEALTHY, given("1", "")),
    "a list that ends at a wrong entry": (HEALTHY, {"CUDA_VISIBLE_DEVICES": "1,7"}),
    "beside a BMC and an NVSwitch": ([*HEALTHY, vendors.bmc_video(), vendors.nvswitch()],
                                     given("0,1", "0,1")),
    "beside a GPU that another job lost": ([*HEALTHY, vendors.unclaimed_a100()], given("0", "0")),
    "device files that are made on demand": (
        [*HEALTHY, *map(Without, ("dev/nvidia0", "dev/nvidia1", "dev/nvidia-uvm")),
         File("usr/bin/nvidia-modprobe", mode=0o755)], given("0", "0")),
    "a container that shows only /dev": (
        [File("dev/nvidia3", mode=0o666), File("dev/nvidiactl", mode=0o666),
         File("dev/nvidia-uvm", mode=0o666)],
        {}),
}


@pytest.mark.parametrize("parts, variables", SOUND.values(), ids=SOUND)
def test_a_sound_task_hears_nothing(host, parts, variables):
    assert Node(host, parts).check("nvidia", env=variables).said == ""


@pytest.mark.parametrize("part, reason", [(vendors.gaudi(), "1da3:1020"), (File("dev/dxg"), "WSL")])
def test_what_we_do_not_know_is_not_checked(host, part, reason):
    verdict = Node(host, [part]).check("nvidia", env=in_step())
    assert verdict.said == ""
    assert reason in verdict.not_checked


@pytest.mark.parametrize("command, severity", [
    (["sh", "-c", "echo started"], "error"),
    (["sh", "-c", "export CUDA_VISIBLE_DEVICES=0; exec train"], "warning"),
    (["bash", "sources.job"], "warning"),
    ([PYTHON, "-c", "import os; print(os.environ['CUDA_VISIBLE_DEVICES'] == '0')"], "error"),
    ([PYTHON, "assigns.py"], "warning"),
])
def test_a_program_that_may_set_the_variable_itself_is_only_warned(host, command, severity):
    host.write("sources.job", "source ./setup\ntrain\n")
    host.write("setup", 'eval "$(settings)"\n')
    host.write("assigns.py", 'import os\r\nos.environ["CUDA_VISIBLE_DEVICES"] = "0"\r\n')
    verdict = Node(host, HEALTHY).check("nvidia", *command, env={"CUDA_VISIBLE_DEVICES": "7"})
    assert verdict.said == f"{severity} device.hidden"


def test_devices_are_joined_by_address_and_not_by_index(host):
    node = Node(host, [NvidiaDriver(), NvidiaGpu(minor=1, address="0000:17:00.0", package=1, mode=0),
                       NvidiaGpu(minor=0, address="0000:65:00.0", package=0), vendors.bmc_video(),
                       vendors.nvswitch()])
    facts = node.json("node")
    assert [(gpu["address"], gpu["file"], gpu["cpus"], gpu["access"]) for gpu in facts["accelerators"]] == [
        ("0000:17:00.0", "/dev/nvidia1", "1", "permission denied"),
        ("0000:65:00.0", "/dev/nvidia0", "0", "usable")]
    assert facts["only_on_bus"] == []
    assert node.json("bind", env={"CUDA_VISIBLE_DEVICES": "0"})["tasks"][0]["devices"] == ["0000:65:00.0"]
    text = node.run("node").stdout
    assert "driver 535.216.03" in text and "NVIDIA A100-SXM4-40GB  sm_80" in text


@pytest.mark.parametrize("device, architecture", [
    (0x2D04, "sm_120"), (0x2DF9, "sm_120"), (0x2E12, "sm_121"), (0x2F04, "sm_120"), (0x2F58, "sm_120")])
def test_the_smaller_blackwell_chips_are_known(host, device, architecture):
    facts = Node(host, [NvidiaDriver(), replace(GPU0, device=device)]).json("node")
    assert facts["accelerators"][0]["architecture"] == architecture


@pytest.mark.parametrize("variables, said, fix", [
    ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "0"}, "", None),
    ({"ROCR_VISIBLE_DEVICES": AMD[2].uuid}, "", None),
    ({"ROCR_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "1"}, "error device.hidden",
     "unset CUDA_VISIBLE_DEVICES"),
    ({"ROCR_VISIBLE_DEVICES": "2"}, "error device.hidden", "unset ROCR_VISIBLE_DEVICES"),
])
def test_amd_filters_twice(host, variables, said, fix):
    verdict = Node(host, AMD).check("amd", env=variables)
    assert (verdict.said, verdict.fix if said else None) == (said, fix)


@pytest.mark.parametrize("target, variables, code, said", [
    (90010, {}, "", ""),
    (100301, {}, "", "error driver.architecture"),
    (100301, {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, "", ""),
    (100301, {"HSA_OVERRIDE_GFX_VERSION_1": "10.3.0"}, "", ""),
    (100301, {"HSA_OVERRIDE_GFX_VERSION_2": "10.3.0"}, "", "error driver.architecture"),
    (90010, {"HSA_OVERRIDE_GFX_VERSION": "11.0.0", "HSA_OVERRIDE_GFX_VERSION_1": "9.0.10"}, "", ""),
    (100301, {}, "import os; os.environ['HSA_OVERRIDE_GFX_VERSION'] = '10.3.0'",
     "warning driver.architecture"),
])
def test_amd_gfx_target(host, target, variables, code, said):
    site = stand_in_torch(host.work / "site", "2.5.1+rocm6.2", hip="6.2.41133-dd7f95766",
                          architectures="gfx908 gfx90a gfx1030 gfx942")
    node = Node(host, [AmdDriver(), replace(two_amd_gpus()[0], gfx_target_version=target)])
    verdict = node.check("amd", PYTHON, "-c", f"{code}\nimport torch", env={"PYTHONPATH": site, **variables})
    assert verdict.said == said
