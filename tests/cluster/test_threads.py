"""A thread count is set only where the task's mask would give a wrong one, and goes no further."""

import pytest

CPU = "--torch-env=cpu"
SHOW = ("sh", "-c", "echo ${OMP_NUM_THREADS-unset}")
SHARED_MASK = ("-n2", "--cpu-bind=none")


@pytest.mark.parametrize("shape", [("-c2",), ("-c1",), ("-n2", "-N1")])
def test_a_task_with_cores_of_its_own_gets_none(cluster, shape):
    assert set(cluster.srun(CPU, *shape, *SHOW).stdout.split()) == {"unset"}


def test_so_the_programs_own_default_wins(cluster):
    program = "import os; print(os.environ.setdefault('OMP_NUM_THREADS', '1'))"
    assert cluster.srun(CPU, "-c2", "python3", "-c", program).stdout == "1\n"


def test_tasks_that_share_a_mask_get_their_share(cluster):
    assert cluster.srun(CPU, "-N1", *SHARED_MASK, *SHOW).stdout == "1\n1\n"
    assert cluster.srun(CPU, "-N1", *SHARED_MASK, *SHOW, env={"OMP_NUM_THREADS": "2"}).stdout == "2\n2\n"


def test_a_job_that_such_a_task_submits_does_not_inherit_it(cluster):
    cluster.write("inner.sh", f"#!/bin/sh\n{SHOW[2]}\n")
    submit = "[ $SLURM_PROCID = 1 ] || sbatch --wait --quiet -w node2 -n1 -o inner.out inner.sh"
    assert cluster.srun(CPU, "-w", "node1", *SHARED_MASK, "sh", "-c", submit).code == 0
    assert (cluster.work / "inner.out").read_text() == "unset\n"
