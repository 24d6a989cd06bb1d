"""Why a task has no GPU, told apart on NVIDIA's and AMD's own file formats.

A device file of mode 0 stands for one that the device cgroup withholds.
"""

import shutil
from dataclasses import replace

import pytest

from support import paths, vendors
from support.hardware import Machine, NvidiaDriver, NvidiaGpu, two_gpus
from support.jobs import PYTHON
from support.libraries import shared_library
from support.nodes import PROFILES, Node, in_step, stand_in_torch
from support.vendors import AmdDriver, File, Without, two_amd_gpus

GPU0, GPU1 = two_gpus()
HEALTHY = [NvidiaDriver(), GPU0, GPU1]
ONLY_GPU1 = [NvidiaDriver(), replace(GPU0, mode=0), GPU1]
NONE_OPEN = [NvidiaDriver(), replace(GPU0, mode=0), replace(GPU1, mode=0)]
SLICED = [*ONLY_GPU1, vendors.mig_slice(1)]
MIG = "MIG-4b5c6d7e-0000-5000-8000-000000000001"
AMD = [AmdDriver(), *two_amd_gpus()]
EXCLUDE = "--exclude=gpu01"


def given(indexes, visible, **more):
    return in_step(SLURM_STEP_GPUS=indexes, CUDA_VISIBLE_DEVICES=visible, **more)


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
def test_a_sound_task_hears_nothing(cluster, parts, variables):
    assert Node(cluster, parts).check("nvidia", env=variables).said == ""


CAUSES = {
    "none requested": (NONE_OPEN, in_step(), "error device.not-requested", "--gres=gpu:1"),
    "NoDevFiles": (HEALTHY, in_step(CUDA_VISIBLE_DEVICES="NoDevFiles"), "error device.not-requested",
                   "--gres=gpu:1"),
    "a CPU node with a BMC": ([vendors.bmc_video()], in_step(), "error device.not-requested", "--gres=gpu:1"),
    "an NVSwitch alone": ([vendors.nvswitch()], {}, "error device.absent", "srun --gres=gpu:1 COMMAND"),
    "a wrong number": (HEALTHY, given("1", "7"), "error device.hidden", "export CUDA_VISIBLE_DEVICES=1"),
    "the node's number under a cgroup": (ONLY_GPU1, given("1", "1"), "error device.hidden",
                                         "unset CUDA_VISIBLE_DEVICES"),
    "another job's UUID": (ONLY_GPU1, given("1", GPU0.uuid), "error device.hidden",
                           "unset CUDA_VISIBLE_DEVICES"),
    "not permitted": (NONE_OPEN, given("1", "0"), "error device.not-permitted", EXCLUDE),
    "no driver": ([vendors.unclaimed_a100()], given("0", "0"), "error device.no-driver", EXCLUDE),
    "lost by the driver": ([NvidiaDriver(), GPU0, vendors.unclaimed_a100()], given("1", "1"),
                           "error device.lost", EXCLUDE),
    "lost from the bus": ([vendors.bmc_video()], given("0", "0"), "error device.lost", EXCLUDE),
    "its file is gone": ([*ONLY_GPU1, Without("dev/nvidia1")], given("1", "0"), "error device.lost", EXCLUDE),
    "another vendor": (AMD, given("0", "0"), "error device.wrong-vendor", "torch-env list"),
    "one of two lost": ([NvidiaDriver(), GPU0], given("0,1", "0,1"), "warning device.lost", EXCLUDE),
    "none in this step": (NONE_OPEN, in_step(SLURM_JOB_GPUS="0"), "warning device.none-in-step",
                          "srun --gres=gpu:1 COMMAND"),
    "another job's index": (HEALTHY, given("1", "0"), "warning device.outside-allocation",
                            "export CUDA_VISIBLE_DEVICES=1"),
    "--gpus-per-task under a cgroup": (
        ONLY_GPU1,
        given("1", "0", SLURM_GPUS_ON_NODE="2", SLURM_STEP_TASKS_PER_NODE="2", MASTER_ADDR="gpu01"),
        "warning device.peers-confined", "--gpu-bind=none"),
    "no nvidia-uvm": ([*HEALTHY, Without("dev/nvidia-uvm")], given("0", "0"), "warning driver.no-uvm",
                      EXCLUDE),
}


@pytest.mark.parametrize("parts, variables, said, fix", CAUSES.values(), ids=CAUSES)
def test_each_cause_has_its_own_fix(cluster, parts, variables, said, fix):
    verdict = Node(cluster, parts).check("nvidia", env=variables)
    assert (verdict.said, verdict.fix) == (said, fix)


@pytest.mark.parametrize("part, reason", [(vendors.gaudi(), "1da3:1020"), (File("dev/dxg"), "WSL")])
def test_what_we_do_not_know_is_not_checked(cluster, part, reason):
    verdict = Node(cluster, [part]).check("nvidia", env=in_step())
    assert verdict.said == ""
    assert reason in verdict.not_checked


@pytest.mark.parametrize("command, severity", [
    (["sh", "-c", "echo started"], "error"),
    (["sh", "-c", "export CUDA_VISIBLE_DEVICES=0; exec train"], "warning"),
    (["bash", "sources.job"], "warning"),
    ([PYTHON, "-c", "import os; print(os.environ['CUDA_VISIBLE_DEVICES'] == '0')"], "error"),
    ([PYTHON, "assigns.py"], "warning"),
])
def test_a_program_that_may_set_the_variable_itself_is_only_warned(cluster, command, severity):
    cluster.write("sources.job", "source ~/setup\ntrain\n")
    cluster.write("assigns.py", 'import os\r\nos.environ["CUDA_VISIBLE_DEVICES"] = "0"\r\n')
    verdict = Node(cluster, HEALTHY).check("nvidia", *command, env={"CUDA_VISIBLE_DEVICES": "7"})
    assert verdict.said == f"{severity} device.hidden"


def test_devices_are_joined_by_address_and_not_by_index(cluster):
    node = Node(cluster, [NvidiaDriver(), NvidiaGpu(minor=1, address="0000:17:00.0", package=1, mode=0),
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


@pytest.mark.parametrize("variables, said, fix", [
    ({"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "0"}, "", None),
    ({"ROCR_VISIBLE_DEVICES": AMD[2].uuid}, "", None),
    ({"ROCR_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "1"}, "error device.hidden",
     "unset CUDA_VISIBLE_DEVICES"),
    ({"ROCR_VISIBLE_DEVICES": "2"}, "error device.hidden", "unset ROCR_VISIBLE_DEVICES"),
])
def test_amd_filters_twice(cluster, variables, said, fix):
    verdict = Node(cluster, AMD).check("amd", env=variables)
    assert (verdict.said, verdict.fix if said else None) == (said, fix)


def test_amd_needs_kfd_and_a_render_node(cluster):
    verdict = Node(cluster, [AmdDriver(group=109), *two_amd_gpus()]).check("amd")
    assert (verdict.said, verdict.fix) == ("error device.not-permitted", "usermod -aG render alice")
    shut = [AmdDriver(), *(replace(gpu, mode=0) for gpu in two_amd_gpus())]
    assert Node(cluster, shut).check("amd", env=in_step()).said == "error device.not-requested"
    no_driver = replace(vendors.unclaimed_a100(), vendor=0x1002, device=0x7408)
    assert Node(cluster, [no_driver]).check("amd").said == "error device.no-driver"


@pytest.mark.parametrize("target, variables, code, said", [
    (90010, {}, "", ""),
    (100301, {}, "", "error driver.architecture"),
    (100301, {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, "", ""),
    (100301, {}, "import os; os.environ['HSA_OVERRIDE_GFX_VERSION'] = '10.3.0'",
     "warning driver.architecture"),
])
def test_amd_gfx_target(cluster, target, variables, code, said):
    site = stand_in_torch(cluster.work / "site", "2.5.1+rocm6.2", hip="6.2.41133-dd7f95766",
                          architectures="gfx908 gfx90a gfx1030 gfx942")
    node = Node(cluster, [AmdDriver(), replace(two_amd_gpus()[0], gfx_target_version=target)])
    verdict = node.check("amd", PYTHON, "-c", f"{code}\nimport torch", env={"PYTHONPATH": site, **variables})
    assert verdict.said == said


# Through Slurm, with the variables that it really sets.

def srun(cluster, *arguments, **options):
    cluster.site(PROFILES)
    return cluster.srun("--torch-env=nvidia", "--torch-skip=library", *arguments, **options)


def test_a_job_with_no_gpu_is_refused_unless_it_asked_for_none(cluster):
    cluster.hardware(Machine(NONE_OPEN))
    cluster.assert_refused(srun(cluster, "true"), "device.not-requested")
    for none in ("--gres=none", "--gres=gpu:0"):
        job = srun(cluster, none, "true")
        assert (job.code, job.stderr) == (0, ""), job


def test_open_devices_are_the_jobs_own_only_on_a_whole_node(cluster):
    shared, whole = srun(cluster, "true"), srun(cluster, "--exclusive", "true")
    assert shared.code == 0 and "warning[device.not-requested]" in shared.stderr, shared
    assert (whole.code, whole.stderr) == (0, ""), whole


def test_gpus_per_task_gives_each_rank_its_own(cluster):
    job = srun(cluster, "-N1", "-n2", "--gpus-per-task=1", "printenv", "CUDA_VISIBLE_DEVICES")
    assert (sorted(job.stdout.split()), job.stderr) == (["0", "1"], ""), job


def test_a_step_without_a_gpu_may_run_inside_a_gpu_job(cluster):
    cluster.site(PROFILES)
    job = cluster.sbatch(f"chmod 0 {cluster.sysroot('node1')}/dev/nvidia[01] && srun --gres=none echo staged",
                         "-w", own_device_files(cluster), "--gres=gpu:1", "--torch-env=nvidia",
                         "--torch-skip=library")
    assert (job.code, job.stdout, job.stderr) == (0, "staged\n", ""), job


def own_device_files(cluster):
    """Lets the job shut its own devices, as the cgroup of a step without any would. Gives the node."""
    for file in cluster.sysroot("node1").glob("dev/nvidia[01]"):
        shutil.chown(file, paths.UID)
    return "node1"


def test_a_node_without_a_driver_refuses_the_job_and_stays_up(cluster):
    cluster.hardware(Machine([vendors.unclaimed_a100()]))
    job = srun(cluster, "-w", "node2", "--gres=gpu:1", "true")
    cluster.assert_refused(job, "device.no-driver")
    assert "--exclude=node2" in job.stderr


def test_an_amd_job_finds_the_sites_rocm(cluster, modules):
    cluster.hardware(Machine(AMD))
    for version in ("5.7.1", "6.2.2"):
        shared_library(modules.prefix(f"rocm/{version}") / "lib", f"libamdhip64.so.{version[0]}")
        modules.add(f"rocm/{version}")
    job = cluster.srun("--gres=gpu:1", "--torch-env=rocm6.2", "printenv", "LOADEDMODULES")
    assert job.code == 0 and "rocm/6.2.2" in job.stdout and "warning" not in job.stderr, job
