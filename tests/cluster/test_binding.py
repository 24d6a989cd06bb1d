"""The masks that tasks really get."""

import json
import shlex
from dataclasses import replace

import pytest

from support import paths
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.nodes import PROFILES
from support.vendors import AmdDriver, AscendDriver, two_amd_gpus, two_npus

REPORT = r"""
open my $status, "<", "/proc/self/status";
my ($cpus) = map { /^Cpus_allowed_list:\s*(\S+)/ } <$status>;
my %shown = map { $_ => $ENV{$_} } grep { /^(OMP_|CUDA_|SLURM_PROCID|SLURM_CPU_BIND)/ } keys %ENV;
print encode_json({%shown, cpus => $cpus}) . "\n";
"""
# A binary, so that it is not taken for a script that may start workers.
SHOW = ("/usr/bin/perl", "-MJSON::PP", "-e", REPORT)
TWO_TASKS = ("-N1", "-n2", "--gres=gpu:2")


def tasks_of(job):
    assert job.code == 0, job
    return sorted(map(json.loads, job.stdout.splitlines()), key=lambda task: task.get("SLURM_PROCID"))


def srun(cluster, *arguments, profile="nvidia", command=SHOW, **options):
    cluster.site(PROFILES)
    return cluster.srun(f"--torch-env={profile}", "--torch-skip=library", *arguments, *command, **options)


def masks(job):
    return [task["cpus"] for task in tasks_of(job)]


def test_each_task_moves_to_its_gpu_and_still_sees_its_peer(cluster):
    assert masks(cluster.srun(*TWO_TASKS, *SHOW)) == ["0", "1"]
    job = srun(cluster, *TWO_TASKS)
    assert (masks(job), job.stderr) == (["1", "0"], "")
    for task in tasks_of(job):
        assert task["CUDA_VISIBLE_DEVICES"] == "0,1"
        assert task["SLURM_CPU_BIND_LIST"] == "0x2,0x1"
        assert not {"OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES"} & set(task)


def test_the_order_of_devices_that_env_gives(cluster):
    assert masks(srun(cluster, "-N1", "-n2", "--gres=gpu:2", "env", "CUDA_VISIBLE_DEVICES=1,0")) == ["0", "1"]


def test_gpus_per_task_on_two_nodes(cluster):
    assert masks(srun(cluster, "-N2", "-n4", "--gpus-per-task=1")) == ["1", "0", "1", "0"]


@pytest.mark.parametrize("profile, gres, parts", [("ascend", "npu:2", [AscendDriver(), *two_npus()]),
                                                  ("amd", "gpu:2", [AmdDriver(), *two_amd_gpus()])])
def test_other_vendors_are_bound_alike(cluster, profile, gres, parts):
    cluster.hardware(Machine(parts))
    assert masks(srun(cluster, "-N1", "-n2", f"--gres={gres}", profile=profile)) == ["1", "0"]


@pytest.mark.parametrize("option, expected", [
    ("--cpu-bind=map_cpu:0,1", ["0", "1"]), ("--cpu-bind=none", ["0-1", "0-1"]),
    ("--torch-bind=off", ["0", "1"]), ("--mem-bind=local", ["0", "1"]), ("--mem-bind=none", ["1", "0"])])
def test_the_users_choice_wins(cluster, option, expected):
    assert masks(srun(cluster, *TWO_TASKS, option)) == expected


def test_a_task_never_leaves_the_steps_cpus(cluster):
    (held,) = masks(cluster.srun("-n1", "--gres=gpu:1", *SHOW))
    cluster.hardware(Machine([NvidiaDriver(), *(replace(gpu, package=1 - int(held)) for gpu in two_gpus())]))
    assert masks(srun(cluster, "-n1", "--gres=gpu:1")) == [held], "the nearer CPU is another job's"
    (task,) = tasks_of(srun(cluster, "-n1", "-c2", "--gres=gpu:1"))
    assert task["cpus"] == "0-1"


def test_the_batch_step_is_not_narrowed_and_its_steps_are_bound(cluster):
    cluster.site(PROFILES)
    show = shlex.join(SHOW)
    job = cluster.sbatch(f"{show}\nsrun {show} | sort", *TWO_TASKS, "--torch-env=nvidia",
                         "--torch-skip=library")
    batch, *step = map(json.loads, job.stdout.splitlines())
    assert batch["cpus"] == "0-1" and "OMP_NUM_THREADS" not in batch
    assert {task["SLURM_PROCID"]: task["cpus"] for task in step} == {"0": "1", "1": "0"}


def test_a_step_that_did_not_inherit_its_cpus_is_warned(cluster):
    cluster.site(PROFILES)
    job = cluster.sbatch("srun -n1 -c1 env SLURM_CPUS_PER_TASK=2 " f"{paths.TORCH_ENV} run --env nvidia "
                         "--skip library -- true", "-c2", "--gres=gpu:1")
    assert job.code == 0 and "warning[binding.fewer-cpus]" in job.stderr, job


def test_a_launchers_workers_bind_themselves(cluster):
    worker = shlex.join([str(paths.TORCH_ENV), "bind", "--", *SHOW])
    job = srun(cluster, "-c2", "--gres=gpu:2",
               command=["sh", "-c",
                        f"for rank in 0 1; do LOCAL_WORLD_SIZE=2 LOCAL_RANK=$rank {worker}; done"])
    assert masks(job) == ["1", "0"]
