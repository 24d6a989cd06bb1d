"""A job is not moved off a bad node if only that node is large enough for it."""

import pytest
from support import moves, paths
from support.cluster import wait_until
from support.daemons import stop_daemon
from support.sandbox import slurm

LARGE = "NodeName=node1 Port=6821 CoresPerSocket=2 RealMemory=16000 TmpDisk=1000 Weight=1"


@pytest.fixture
def large_and_bad(cluster):
    conf = paths.SLURM_ETC / "slurm.conf"
    if LARGE not in conf.read_text():
        for daemon in ("slurmctld", *paths.NODE_NAMES):
            stop_daemon(daemon)
        conf.write_text(conf.read_text().replace("NodeName=node1 Port=6821", LARGE)
                        .replace("NodeName=node2 Port=6822", "NodeName=node2 Port=6822 Weight=2"))
        slurm.daemon("slurmctld", "slurmctld", "-D", "-c", "-i")
        for node in paths.NODE_NAMES:
            slurm.start_node(node)
        wait_until(lambda: cluster.run("sinfo", "-h", "-o", "%T").stdout == "idle\n", "the nodes to be back")
    moves.break_nodes(cluster, "node1")


@pytest.mark.parametrize("options", ["-c4", "-N1 -n4", "--cpus-per-gpu=4", "--mem=12G", "--mem-per-gpu=12G",
                                     "--mem-per-cpu=6G -c2", "--tmp=500"])
def test_a_job_that_only_it_can_hold_is_refused(cluster, large_and_bad, options):
    job = cluster.sbatch("true", *moves.OPTIONS, *options.split())
    assert job.code == 78 and "no other node is open to it" in job.stderr, job


@pytest.mark.parametrize("options", ["-N1 -n2", "--exclusive", "--mem=0", "--mem-per-gpu=4G"])
def test_any_other_is_moved(cluster, large_and_bad, options):
    job = moves.submit(cluster, *options.split())
    moves.wait_for_move(cluster, job)
    moves.hurry(job)
    assert cluster.final_state(job) == "COMPLETED"
