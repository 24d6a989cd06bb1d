"""binding.* and dist.*, for a task that Slurm's variables describe, and the plan that `bind` shows."""

import json
import os
import socket

import pytest

from support import paths
from support.cases import Case, cases
from support.hardware import Machine, NvidiaDriver, NvidiaGpu
from support.nodes import Node, Verdict, in_step
from support.topologies import LargeMachine, epyc_with_eight_gpus

CPUS = len(os.sched_getaffinity(0))


def judge(host, port_is_taken=False, **variables):
    """Rank 0 of a step of `--torch-dist`, whose tasks are on gpu01 and gpu02."""
    step = in_step(SLURM_PROCID="0", SLURM_STEP_NUM_TASKS="2", SLURM_STEP_NUM_NODES="2",
                   SLURM_STEP_NODELIST="gpu[01-02]", SLURM_STEP_TASKS_PER_NODE="1(x2)")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        step["MASTER_PORT"] = str(listener.getsockname()[1])
        if not port_is_taken:
            listener.close()
        return Verdict(host.torch_env("run", "--json", "--env=cpu", "--dist", "true", env=step | variables))


test_task = cases(
    judge,
    Case("warning binding.openmp-pinning", {"OMP_PROC_BIND": "close"}, {"OMP_PROC_BIND": "false"},
         fix="unset OMP_PROC_BIND"),
    Case("warning binding.fewer-cpus", {"SLURM_CPUS_PER_TASK": CPUS + 1}, {"SLURM_CPUS_PER_TASK": 1},
         fix=f"--cpus-per-task={CPUS + 1}"),
    Case("warning binding.too-many-threads", {"OMP_NUM_THREADS": CPUS + 1}, {"OMP_NUM_THREADS": 1},
         fix="unset OMP_NUM_THREADS"),
    Case("warning dist.port-in-use", {"port_is_taken": True}, fix="MASTER_PORT"),
    Case("warning dist.master", {"SLURMD_NODENAME": "gpu02"}, fix="MASTER_ADDR=gpu02"),
)


def test_a_worker_that_cannot_be_bound_still_runs(host):
    variables = {"LOCAL_WORLD_SIZE": "3", "LOCAL_RANK": "0"}
    too_many = Node(host, Machine()).run("bind", "--", "echo", "ran", env=variables)
    no_topology = host.torch_env("bind", "--", "echo", "ran", env=variables)
    for job in (too_many, no_topology):
        assert job.stdout == "ran\n" and "not bound" in job.stderr, job


def test_the_map_in_the_manual_is_true(host):
    gpus = [NvidiaGpu(minor=index, address=f"0000:{index + 1}0:00.0", package=1 - index // 2)
            for index in range(4)]
    node = Node(host, LargeMachine([NvidiaDriver(), *gpus], numa_per_package=1, threads=1))
    drawn = node.run("bind", "--tasks", "4").stdout
    assert f"--tasks 4\n{drawn}```" in (paths.CHECKOUT / "docs/reference/binding.md").read_text(), drawn


def test_the_plan_for_a_large_node(host):
    node = Node(host, epyc_with_eight_gpus())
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
def test_wrong_usage_names_the_cause(host, arguments, message):
    job = Node(host, Machine()).run("bind", *arguments)
    assert job.code == 64 and message in job.stderr, job


def test_a_topology_is_read_as_saved_and_a_wrong_file_is_named(host):
    node = Node(host, Machine())
    saved = host.write("saved.xml",
                       "\ufeff" + (node.folder / "topology.xml").read_text().replace("\n", "\r\n"))
    assert json.loads(host.torch_env("bind", "--json", "--topology", saved).stdout) == node.json("bind")
    job = host.torch_env("bind", "--topology", host.write("notes.xml", "two sockets\n"))
    assert job.code == 64 and "notes.xml is not an hwloc topology" in job.stderr, job


def test_bind_takes_8192_tasks_and_no_more(host):
    node = Node(host, Machine())
    assert "from 1 to 8192" in node.run("bind", "--tasks=8193").stderr
    assert "from 1 to 8192" not in node.run("bind", "--tasks=8192").stderr
