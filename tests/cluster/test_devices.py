"""Why a task has no GPU, with the variables that Slurm really sets.

A device file of mode 0 stands for one that the device cgroup withholds.
"""

import shutil
from dataclasses import replace

from support import paths, vendors
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.libraries import shared_library
from support.nodes import PROFILES, Node
from support.vendors import AmdDriver, two_amd_gpus

NONE_OPEN = [NvidiaDriver(), *(replace(gpu, mode=0) for gpu in two_gpus())]
AMD = [AmdDriver(), *two_amd_gpus()]


def test_amd_needs_the_group_of_kfd(cluster):
    verdict = Node(cluster, [AmdDriver(group=109), *two_amd_gpus()]).check("amd")
    assert (verdict.said, verdict.fix) == ("error device.not-permitted", "usermod -aG render alice")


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
