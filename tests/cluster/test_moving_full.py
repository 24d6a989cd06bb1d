"""When a batch job is not moved off a bad node, and what a move leaves alone."""

import time

import pytest
from support import moves
from support.cluster import admin, wait_until
from support.jobs import unread_script


@pytest.mark.parametrize("fields", moves.FIELDS)
def test_it_is_moved_at_most_twice(cluster, fields):
    moves.break_nodes(cluster, "node1", "node2")
    job = moves.submit(cluster, *fields)
    for restarts in (1, 2):
        moves.wait_for_move(cluster, job, restarts)
        time.sleep(2)  # a node takes no job again in the second that it gave it up
        moves.hurry(job, "ExcNodeList=")  # as if there were more nodes
    assert cluster.final_state(job) == "FAILED"
    assert (cluster.job_field(job, "ExitCode"), cluster.job_field(job, "Restarts")) == ("78:0", "2")
    assert (cluster.work / "err").read_text().endswith("not moved: it has been moved twice already\n")
    assert moves.comment(job) == moves.COMMENT if fields else moves.comment(job).count("moved off") == 2


def test_a_job_has_its_comment_back_when_it_runs(cluster):
    moves.break_nodes(cluster, "node1")
    job = moves.submit(cluster, "--comment=mine")
    moves.wait_for_move(cluster, job)
    moves.hurry(job)
    assert cluster.final_state(job) == "COMPLETED" and "moved off node1" in (cluster.work / "err").read_text()
    assert moves.comment(job) == "mine"


def test_a_job_stays_in_its_reservation(cluster):
    moves.break_nodes(cluster, "node1")
    admin("scontrol", "create", "reservation", "ReservationName=r", "Nodes=node1", "Users=alice",
          "StartTime=now", "Duration=60")
    try:
        job = cluster.sbatch("true", *moves.OPTIONS, "--reservation=r", "--time=5")
    finally:
        admin("scontrol", "delete", "ReservationName=r")
    assert job.code == 78 and "no other node is open to it" in job.stderr, job


@pytest.mark.parametrize("option", ["--partition=first", "--exclude=node2", "--nodelist=node1", "--nodes=2"])
def test_a_job_with_nowhere_to_go_is_refused(cluster, option):
    moves.break_nodes(cluster, "node1")
    cluster.assert_refused(cluster.sbatch("true", *moves.OPTIONS, option), "device.lost")


def test_a_job_with_a_fault_of_its_own_is_refused(cluster):
    moves.break_nodes(cluster, "node1")
    job = cluster.sbatch(str(unread_script(cluster)), "--torch-env=cu118", "--gres=gpu:1")
    cluster.assert_refused(job, "device.lost")
    assert "error[library." in job.stderr and "queue" not in job.stderr, job


def test_a_script_that_has_begun_is_not_run_twice(cluster):
    moves.break_nodes(cluster, "node2")
    job = cluster.sbatch(f"echo worked; srun {unread_script(cluster)}", *moves.OPTIONS, "-N2")
    cluster.assert_refused(job, "device.lost")
    assert (job.stdout, cluster.job_field(job.id, "Restarts")) == ("worked\n", "0")


def test_each_element_of_an_array_is_moved_by_itself(cluster):
    moves.break_nodes(cluster, "node2")
    script = "until [ -e go ]; do sleep 0.2; done; echo ran on $SLURMD_NODENAME"
    array = int(cluster.run("sbatch", "--parsable", "--array=1-2", "--exclusive", "--output=%a.out",
                            *moves.OPTIONS, f"--wrap={script}").stdout)
    moves.wait_for_move(cluster, f"{array}_2")
    (cluster.work / "go").touch()
    moves.hurry(f"{array}_2")
    wait_until(lambda: not admin("squeue", "--noheader"), "the array to end")
    assert [(cluster.work / f"{n}.out").read_text().endswith("ran on node1\n") for n in (1, 2)] == [True] * 2
    assert cluster.job_field(f"{array}_1", "Restarts") == "0"
