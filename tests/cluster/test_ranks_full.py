"""A refused step of two nodes exits 78 with one full report, however it was started."""

import pytest
from support import moves
from support.cluster import admin, wait_until
from support.jobs import unread_script


@pytest.mark.parametrize("slow", ["node1", "node2"])
def test_a_shared_fault_that_one_node_finds_late(cluster, modules, slow):
    modules.gcc("9.5.0").append(
        f'if mode() == "load" then os.execute("test $(hostname) != {slow} || sleep 600") end')
    modules.cuda("12.1.1")
    cluster.site('profiles = { cu121 = { modules = { "gcc/9.5.0", "cuda/12.1.1" } } }')
    job = cluster.srun("--torch-env=cu121", "--gres=gpu:1", "-N2", "-n4", unread_script(cluster))
    cluster.assert_refused(job, "library.symbol-version")
    assert job.stderr.count("To run anyway") == 1, job


@pytest.mark.parametrize("broken", [["node2"], ["node1", "node2"]])
def test_with_kill_on_bad_exit(cluster, broken):
    moves.break_nodes(cluster, *broken)
    job = cluster.srun(*moves.OPTIONS, "--kill-on-bad-exit=1", "-N2", "-n4", "sleep", "600")
    assert (job.code, job.stderr.count("To run anyway")) == (78, 1), job


@pytest.mark.parametrize("fields", moves.FIELDS)
def test_each_step_of_a_job_has_its_own_ending_and_the_users_comment_stays(cluster, fields):
    moves.break_nodes(cluster, "node2")
    refused = f"srun {unread_script(cluster)} sleep 600; echo $?"
    job = cluster.sbatch(f"{refused}; srun --torch-env=cpu sh -c 'kill -KILL $$'; echo $?; {refused}",
                         *moves.OPTIONS, "-N2", *fields)
    assert (job.stdout, job.stderr.count("To run anyway")) == ("78\n137\n78\n", 2), job
    comment = moves.comment(job.id)
    assert comment == moves.COMMENT if fields else comment.startswith("torch-env:device.lost step=0 ")


def test_so_does_that_of_an_srun_that_is_a_job_of_its_own(cluster):
    moves.break_nodes(cluster, "node2")
    job = cluster.srun(*moves.OPTIONS, "--comment=mine", "-N2", "sleep", "600")
    assert (job.code, job.stderr.count("To run anyway")) == (78, 1), job
    assert moves.comment(job.id).startswith("mine; torch-env:device.lost ")
    assert "was refused for device.lost" in cluster.torch_env("why", str(job.id)).stdout


@pytest.mark.parametrize("kills", [[], ["--kill-on-bad-exit=1"]])
@pytest.mark.parametrize("broken", ["node1", "node2"])
def test_with_no_room_for_a_mark(cluster, broken, kills):
    moves.break_nodes(cluster, broken)
    job = cluster.srun(*moves.OPTIONS, *kills, "--comment=" + "x" * 1020, "-N2", "-n4", "sleep", "600")
    assert (job.code, job.stderr.count("To run anyway"), moves.comment(job.id)) == (78, 1, "x" * 1020), job
    assert job.stderr.endswith("so its other tasks were ended; its error output has the reason\n"), job
    cluster.wait_for_idle()
    assert cluster.torch_env("why", str(job.id)).code == 78


@pytest.mark.parametrize("comment", ["", "x" * 1020], ids=["free", "full"])
def test_a_heterogeneous_step_within_a_plain_job(cluster, comment):
    moves.break_nodes(cluster, "node2")
    part = f"-N1 -n1 {unread_script(cluster)} sleep 600"
    job = cluster.sbatch(f"srun -w node1 {part} : -w node2 {part}; echo $?", *moves.OPTIONS, "-N2", "-n2",
                         f"--comment={comment}")
    assert (job.stdout, job.stderr.count("To run anyway")) == ("78\n", 1), job


def test_a_program_that_cannot_be_refused_keeps_the_code_of_our_signal(cluster):
    assert cluster.srun("--torch-env=cpu", "--torch-check=warn", "-N2", "sh", "-c", "exit 190").code == 190


def test_so_do_steps_that_are_refused_side_by_side(cluster):
    moves.break_nodes(cluster, "node2")
    step = f"(srun --overlap {unread_script(cluster)} sleep 600; echo $?) &"
    job = cluster.sbatch(f"{step * 4} wait", *moves.OPTIONS, "-N2")
    assert job.stdout == "78\n" * 4, job


def test_an_independent_task_reports_in_full(cluster):
    moves.break_nodes(cluster, "node2")
    job = cluster.srun(*moves.OPTIONS, "-N2", "--kill-on-bad-exit=0", unread_script(cluster), "true")
    assert (job.code, job.stderr.count("More: torch-env explain device.lost")) == (78, 1), job


def test_a_signal_from_elsewhere_keeps_its_exit_code(cluster):
    job = cluster.srun("--torch-env=cpu", "-N2", "sh", "-c", "kill -KILL $$")
    assert job.code == 137 and "torch-env" not in job.stderr, job


def test_a_refused_step_of_an_array_is_not_taken_for_its_siblings(cluster):
    """The last element has the array's own id, under which Slurm lists them all."""
    moves.break_nodes(cluster, "node2")
    script = cluster.write("job.sh", f"""#!/bin/bash
        if ((SLURM_ARRAY_TASK_ID == 1)); then
            srun {unread_script(cluster)} sleep 600; echo $?; touch refused; sleep 10
        else srun --torch-env=cpu sh -c 'until [ -e refused ]; do sleep 0.2; done; kill -KILL $$'; echo $?; fi
        """)
    cluster.run("sbatch", "--array=1-2", "-N2", "--mem=100", "-o%a.out", "-e%a.err", *moves.OPTIONS, script)
    wait_until(lambda: not admin("squeue", "--noheader"), "the array to end")
    assert [(cluster.work / f"{n}.out").read_text() for n in (1, 2)] == ["78\n", "137\n"]
