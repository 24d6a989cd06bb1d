"""The masks that tasks really get, and the plan as `torch-env bind` shows it."""

import json
import shlex
from dataclasses import replace

import pytest

from support import paths
from support.hardware import Machine, NvidiaDriver, NvidiaGpu, two_gpus
from support.nodes import PROFILES, Node
from support.topologies import LargeMachine, epyc_with_eight_gpus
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


def test_gpus_per_task_on_two_nodes(cluster):
    assert masks(srun(cluster, "-N2", "-n4", "--gpus-per-task=1")) == ["1", "0", "1", "0"]


@pytest.mark.parametrize("profile, gres, parts", [("ascend", "npu:2", [AscendDriver(), *two_npus()]),
                                                  ("amd", "gpu:2", [AmdDriver(), *two_amd_gpus()])])
def test_other_vendors_are_bound_alike(cluster, profile, gres, parts):
    cluster.hardware(Machine(parts))
    assert masks(srun(cluster, "-N1", "-n2", f"--gres={gres}", profile=profile)) == ["1", "0"]


@pytest.mark.parametrize("option, expected", [
    ("--cpu-bind=map_cpu:0,1", ["0", "1"]), ("--cpu-bind=none", ["0-1", "0-1"]),
    ("--torch-bind=off", ["0", "1"])])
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


@pytest.mark.parametrize("variables, finding", [({"OMP_PROC_BIND": "close"}, "binding.openmp-pinning"),
                                                ({"OMP_NUM_THREADS": "8"}, "binding.too-many-threads")])
def test_harmful_openmp_settings_are_warned_of(cluster, variables, finding):
    job = srun(cluster, "-c2", "--gres=gpu:1", command=["true"], env=variables)
    assert job.code == 0 and f"warning[{finding}]" in job.stderr, job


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


def test_a_worker_that_cannot_be_bound_still_runs(cluster):
    variables = {"LOCAL_WORLD_SIZE": "3", "LOCAL_RANK": "0"}
    too_many = Node(cluster, Machine()).run("bind", "--", "echo", "ran", env=variables)
    no_topology = cluster.torch_env("bind", "--", "echo", "ran", env=variables)
    for job in (too_many, no_topology):
        assert job.stdout == "ran\n" and "not bound" in job.stderr, job


def test_the_map_in_the_manual_is_true(cluster):
    gpus = [NvidiaGpu(minor=index, address=f"0000:{index + 1}0:00.0", package=1 - index // 2)
            for index in range(4)]
    node = Node(cluster, LargeMachine([NvidiaDriver(), *gpus], numa_per_package=1, threads=1))
    drawn = node.run("bind", "--tasks", "4").stdout
    assert f"--tasks 4\n{drawn}```" in (paths.SOURCE / "docs/binding.md").read_text(), drawn


def test_the_plan_for_a_large_node(cluster):
    node = Node(cluster, epyc_with_eight_gpus())
    rows = [line.split() for line in node.run("bind", "--tasks", "8").stdout.splitlines()]
    assert ["0", "3", "0000000011111111"] in rows and ["1", "5", "6666666677777777"] in rows
    assert [row[2] for row in rows[-8:]] == ["16/32"] * 8

    part = node.json("bind", "--tasks", "2", "--cpus", "32-39,96-103", env={"CUDA_VISIBLE_DEVICES": "0,2"})
    assert part["tasks"] == [{"devices": ["0000:10:00.0"], "cpus": "96-103"},
                             {"devices": ["0000:30:00.0"], "cpus": "32-39"}]


@pytest.mark.parametrize("arguments, message", [
    (["--tasks", "0"], "--tasks must be a number"), (["--tasks", "3"], "3 tasks cannot"),
    (["--cpus", "1-x"], "'1-x' is not a CPU"), (["--cpus", "0-5"], "no CPU 2-5"),
    (["--tasks", "2", "--", "true"], "needs LOCAL_RANK")])
def test_wrong_usage_names_the_cause(cluster, arguments, message):
    job = Node(cluster, Machine()).run("bind", *arguments)
    assert job.code == 64 and message in job.stderr, job


def test_a_topology_is_read_as_saved_and_a_wrong_file_is_named(cluster):
    node = Node(cluster, Machine())
    saved = cluster.write("saved.xml",
                          "\ufeff" + (node.folder / "topology.xml").read_text().replace("\n", "\r\n"))
    assert json.loads(cluster.torch_env("bind", "--json", "--topology", saved).stdout) == node.json("bind")
    job = cluster.torch_env("bind", "--topology", cluster.write("notes.xml", "two sockets\n"))
    assert job.code == 64 and "notes.xml is not an hwloc topology" in job.stderr, job
