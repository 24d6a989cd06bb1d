"""Steps of many ranks: how a refusal ends them, who speaks, and what --torch-dist sets."""

import socket
import subprocess

import pytest
from support import paths
from support.hardware import Machine, NvidiaDriver
from support.jobs import ENVIRONMENT_LINE, environments_of, unread_script

TWO_NODES = ("--torch-env=cu121", "--gres=gpu:2", "-N2")
# Stands for a rank that waits in a rendezvous. A test that waited for it would pass its time limit.
WAIT_FOR_EVER = ("sleep", "600")


@pytest.fixture(autouse=True)
def cuda(modules):
    modules.gcc("11.3.0")
    return modules.cuda("12.1.1")


def break_node(cluster, node):
    cluster.hardware(Machine([NvidiaDriver()]), node)


def stall(module, node):
    module.append(f'if mode() == "load" then os.execute("test $(hostname) != {node} || sleep 600") end')


@pytest.mark.parametrize("broken, healthy", [("node1", "node2"), ("node2", "node1")])
@pytest.mark.parametrize("slow", [False, True])
def test_one_refused_rank_ends_the_step(cluster, cuda, broken, healthy, slow):
    break_node(cluster, broken)
    if slow:
        stall(cuda, healthy)
    job = cluster.srun(*TWO_NODES, "-n4", *WAIT_FOR_EVER, timeout=60)
    assert (job.code, job.state, job.stderr.count("To run anyway")) == (78, "FAILED", 1), job
    assert job.stderr.endswith(f"on {broken} (device.lost), so its other tasks were ended\n"), job
    assert job.stderr.count(f"cannot start on {broken}") == 1, job
    assert f"cannot start on {healthy}" not in job.stderr
    cluster.wait_for_idle()
    assert subprocess.run(["pgrep", "--uid", str(paths.UID)], capture_output=True).stdout == b""


def test_the_allocation_outlives_a_refused_step(cluster):
    break_node(cluster, "node2")
    job = cluster.sbatch(f"srun {unread_script(cluster)} sleep 600; echo $?\n"
                         "srun -N1 -n1 -w node1 echo healthy", *TWO_NODES)
    assert (job.state, job.stdout) == ("COMPLETED", "78\nhealthy\n"), job


def test_a_step_beside_a_refused_one_goes_on(cluster):
    break_node(cluster, "node2")
    job = cluster.sbatch("srun --overlap -N1 -n1 -w node1 sh -c 'until [ -e ended ]; do sleep 0.1; done' &\n"
                         f"srun --overlap {unread_script(cluster)} sleep 600\n"
                         "touch ended; wait $! && echo survived", *TWO_NODES)
    assert job.stdout == "survived\n", job


def test_a_healthy_node_does_not_wait_for_a_slow_one(cluster, cuda):
    cuda.append('if mode() == "load" then os.execute("until test $(hostname) = node1 -o '
                f'-e {cluster.work}/node1; do sleep 0.1; done") end')
    job = cluster.srun(*TWO_NODES, "sh", "-c", 'touch "$(hostname)"', timeout=60)
    assert job.code == 0 and (cluster.work / "node2").exists(), job


def test_when_all_refuse_one_node_speaks_in_full_and_the_other_in_two_lines(cluster):
    job = cluster.srun("--torch-env=cu118", "--gres=gpu:2", "-N2", "-n4", "--label",
                       unread_script(cluster))
    cluster.assert_refused(job, "library.missing")
    ours = [line for line in job.stderr.splitlines() if not line.startswith("srun:")]
    by_rank = {rank: [line for line in ours if line.startswith(f"{rank}: ")] for rank in range(4)}
    brief, full = sorted((by_rank[0], by_rank[2]), key=len)
    assert len(full) > 4 and len(brief) == 2 and by_rank[1] == by_rank[3] == [], job
    assert "cannot start on node" in brief[0] and "library.missing" in brief[0]
    assert not (cluster.work / "started").exists()


def test_only_the_first_node_warns_of_the_shared_environment(cluster):
    job = cluster.srun("--torch-env=cu118", "--torch-check=warn", "--gres=gpu:2", "-N2", "-n4", "true")
    assert job.code == 0 and job.stderr.count("warning[") == 1, job


def by_rank(job):
    return sorted(environments_of(job), key=lambda env: int(env["SLURM_PROCID"]))


def test_dist_describes_each_rank(cluster):
    ranks = by_rank(cluster.shell(f"srun {' '.join(TWO_NODES)} -n4 --torch-dist {ENVIRONMENT_LINE}"))
    assert [(env["RANK"], env["LOCAL_RANK"]) for env in ranks] == [("0", "0"), ("1", "1"), ("2", "0"),
                                                                   ("3", "1")]
    assert {(env["WORLD_SIZE"], env["MASTER_ADDR"]) for env in ranks} == {("4", "node1")}
    assert len({env["MASTER_PORT"] for env in ranks}) == 1


def test_local_rank_is_zero_for_a_task_that_sees_one_device(cluster):
    ranks = by_rank(cluster.shell("srun --torch-env=cu121 --torch-dist -N1 -n2 --gpus-per-task=1 "
                                  + ENVIRONMENT_LINE))
    assert [env["LOCAL_RANK"] for env in ranks] == ["0", "0"]
    assert ranks[0]["CUDA_VISIBLE_DEVICES"] != ranks[1]["CUDA_VISIBLE_DEVICES"]


def test_a_rank_0_that_is_not_on_the_first_node_is_a_warning(cluster):
    hosts = cluster.write("hosts", "node2\nnode1\n")
    command = ("--torch-env=cu121", "--torch-dist", "--gres=gpu:1", "-n2", "--distribution=arbitrary", "true")
    job = cluster.srun(*command, env={"SLURM_HOSTFILE": hosts})
    assert job.code == 0 and "warning[dist.master]" in job.stderr and "MASTER_ADDR=node2" in job.stderr, job
    job = cluster.srun(*command, env={"SLURM_HOSTFILE": hosts, "MASTER_ADDR": "node2"})
    assert job.code == 0 and "warning" not in job.stderr, job


def test_dist_is_for_srun_steps_and_each_job_and_step_has_a_port_of_its_own(cluster):
    script = f"{ENVIRONMENT_LINE}\nsrun -N1 -n1 {ENVIRONMENT_LINE}\nsrun -N1 -n1 -w node2 {ENVIRONMENT_LINE}"
    batch, first, second = environments_of(cluster.sbatch(script, *TWO_NODES, "--torch-dist"))
    _, other_job, _ = environments_of(cluster.sbatch(script, *TWO_NODES, "--torch-dist"))
    assert not {"RANK", "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE"} & batch.keys()
    assert len({env["MASTER_PORT"] for env in (first, second, other_job)}) == 3
    assert second["MASTER_ADDR"] == "node2"


def test_dist_keeps_the_users_values_and_recomputes_its_own(cluster):
    script = f"export MASTER_PORT=1234\nsrun -N1 -n1 srun --overlap -N2 -n2 {ENVIRONMENT_LINE}"
    ranks = by_rank(cluster.sbatch(script, *TWO_NODES, "--torch-dist"))
    assert [(env["RANK"], env["WORLD_SIZE"], env["MASTER_PORT"]) for env in ranks] == [("0", "2", "1234"),
                                                                                       ("1", "2", "1234")]


def test_the_site_adjusts_the_masters_address(cluster):
    cluster.site('master_addr = function(node) return node .. "-ib" end')
    job = cluster.srun(*TWO_NODES, "--torch-dist", "printenv", "MASTER_ADDR")
    assert job.stdout == "node1-ib\n" * 2, job


def test_without_dist_nothing_of_it_is_set(cluster):
    for env in environments_of(cluster.shell(f"srun {' '.join(TWO_NODES)} {ENVIRONMENT_LINE}")):
        assert [name for name in env if name.startswith(("MASTER_", "PET_", "RANK", "LOCAL_RANK"))] == []


def test_a_port_in_use_is_a_warning(cluster):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = {"MASTER_PORT": str(taken.getsockname()[1])}
        job = cluster.srun(*TWO_NODES, "--torch-dist", "true", env=port)
    assert job.code == 0 and job.stderr.count("warning[dist.port-in-use]") == 1, job
    job = cluster.srun(*TWO_NODES, "--torch-dist", "true", env=port)
    assert job.code == 0 and "warning" not in job.stderr, job
