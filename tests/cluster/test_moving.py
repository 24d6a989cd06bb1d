"""A batch job is moved off a node that is at fault. The rarer cases are in the _full file."""

from support import moves


def test_a_job_is_moved_and_says_so_in_both_runs(cluster):
    moves.break_nodes(cluster, "node1")
    job = moves.submit(cluster, "--comment=my sweep")
    moves.wait_for_move(cluster, job)
    said = (cluster.work / "err").read_text()
    assert "error[device.lost]" in said and f"job {job} is back in the queue" in said, said
    assert cluster.job_field(job, "ExcNodeList") == "node1"
    assert moves.comment(job) == "my sweep; torch-env: moved off node1 (device.lost)"
    moves.hurry(job)
    assert cluster.final_state(job) == "COMPLETED"
    assert (cluster.work / "out").read_text() == "ran on node2\n"
    assert (cluster.work / "err").read_text() == "torch-env: this job was moved off node1 (device.lost)\n"
    assert moves.comment(job) == "my sweep"
    cluster.wait_for_idle()


def test_a_job_that_forbids_requeueing_is_refused(cluster):
    moves.break_nodes(cluster, "node1")
    job = cluster.sbatch("true", *moves.OPTIONS, "--no-requeue", "--exclude=node2")
    cluster.assert_refused(job, "device.lost")
    assert "moved" not in job.stderr and "--exclude='node[1-2]'" in job.stderr, job
