"""--torch-preflight names the rank that dies, hangs or is on the wrong interface. Real PyTorch and gloo."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support import preflight
from support.cluster import admin, wait_until
from support.leftovers import processes_of_the_user


@pytest.fixture(autouse=True)
def real_torch(cluster, asset):
    preflight.set_up(cluster, asset("conda-cpu"))


@pytest.mark.parametrize("fault, rank, node, said", [
    (preflight.DIES, 1, "node2", ["died running a kernel", "killed by signal 11"]),
    (preflight.DIES, 0, "node1", ["died running a kernel"]),
    (preflight.HANGS, 1, "node2", ["hung running a kernel", "--torch-preflight=SECONDS"]),
    (preflight.WRONG_INTERFACE, 1, "node2", ["failed joining the others over gloo", "interface ib7",
                                             "export GLOO_SOCKET_IFNAME="]),
], ids=["dies", "the first dies", "hangs", "wrong interface"])
def test_the_faulty_rank_is_named(cluster, fault, rank, node, said):
    job = preflight.step(cluster, "--torch-preflight=30", env=preflight.faulty(cluster, fault, rank))
    cluster.assert_refused(job, "dist.preflight")
    for words in (f"rank {rank} on {node}", f"{node}, device cpu, interface ", f"--exclude={node} ", *said):
        assert words in job.stderr, job
    assert job.stdout == "", job


def test_a_rank_that_never_comes_is_named(cluster):
    job = cluster.srun("--torch-env=cpu", "-N2", "sh", "-c",
                       "exec torch-env run --env cpu --preflight $((SLURM_PROCID ? 0 : 2)) -- python -c pass",
                       timeout=300)
    assert job.code == 78 and "rank 1 on node2 did not reach" in job.stderr, job
    assert "--exclude=node2" in job.stderr, job


def test_an_interface_that_no_node_has_is_no_nodes_fault(cluster):
    job = preflight.step(cluster, env={"GLOO_SOCKET_IFNAME": "ib7"})
    cluster.assert_refused(job, "export GLOO_SOCKET_IFNAME=")
    assert "--exclude" not in job.stderr, job


def test_warn_mode_only_warns(cluster):
    job = preflight.step(cluster, "--torch-check=warn", env=preflight.faulty(cluster, preflight.DIES))
    assert (job.code, job.stdout) == (0, "ran\nran\n") and "warning[dist.preflight]" in job.stderr, job


def test_a_preflight_that_was_suspended_proves_nothing(cluster):
    def pythons(state=""):
        return sum(line.startswith(state) and "/python" in line for line in processes_of_the_user())

    with ThreadPoolExecutor() as pool:
        running = pool.submit(preflight.step, cluster, "--torch-preflight=10",
                              env=preflight.faulty(cluster, preflight.HANGS))
        wait_until(lambda: pythons() >= 4, "both ranks to have their workers")
        job_id = admin("squeue", "--noheader", "--format=%A").strip()
        admin("scontrol", "suspend", job_id)
        wait_until(lambda: pythons("T") >= 4, "them to stop")
        admin("scontrol", "resume", job_id)
    job = running.result()
    assert (job.code, job.stdout) == (0, "ran\nran\n") and "suspended during" in job.stderr, job


def test_four_ranks_of_a_script_then_meet_for_themselves(cluster):
    cluster.write("reduce.py", "import torch.distributed as d\nd.init_process_group('gloo')\nd.barrier()\n"
                               "d.destroy_process_group()\n")
    job = cluster.srun("--torch-env=cpu", "--torch-preflight=120", "--torch-dist", "-N2", "-n4",
                       cluster.write("run.sh", "#!/bin/bash\npython reduce.py\n", 0o755), timeout=400)
    assert job.code == 0 and "preflight passed: 4 ranks over gloo" in job.stderr, job
