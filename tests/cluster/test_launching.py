"""What Slurm really tells a job, against what is foreseen of it; and what --torch-dist leaves alone."""

import pytest

from support import facts
from support.jobs import ENVIRONMENT_LINE, environments_of

CPU = "--torch-env=cpu"
PLAIN = "srun python3 -c 'open(\"worked\", \"w\")'"


def test_a_job_from_inside_another_is_refused_before_the_queue_and_the_fix_cures_it(cluster):
    facts.collect(cluster)
    submit = "salloc -Q -w node1 --mem-per-cpu=1G sbatch -Q --wait -w node2 --mem=1G -o log {} job.sh"
    cluster.write("job.sh", f"#!/bin/sh\n{PLAIN}\n")
    assert cluster.shell(submit.format("")).code == 1
    assert "mutually exclusive" in (cluster.work / "log").read_text()
    job = cluster.shell(submit.format(CPU))
    assert job.code == 78 and "error[setting.outer-job]" in job.stderr, job
    cluster.write("job.sh", f"#!/bin/sh\n{job.stderr.split('  fix ')[1].split('(')[0]}\n{PLAIN}\n")
    job = cluster.shell(submit.format(CPU))
    assert job.code == 0 and "torch-env" not in job.stderr and (cluster.work / "worked").exists(), job


def test_a_job_that_a_rank_submits_is_no_rank(cluster):
    cluster.write("inner.sh", "#!/bin/sh\necho ${RANK-none} ${PET_NNODES-none} $MASTER_PORT\n")
    job = cluster.srun(CPU, "--torch-dist", "-w", "node1", "sh", "-c",
                       "sbatch --wait --quiet -w node2 -o inner.out inner.sh", env={"MASTER_PORT": "1234"})
    assert job.code == 0 and (cluster.work / "inner.out").read_text() == "none none 1234\n", job


def test_two_launchers_on_a_node_get_a_device_each(cluster, modules):
    modules.gcc("11.3.0")
    modules.cuda("12.1.1")
    cluster.write("torchrun",
                  "#!/usr/bin/python3\nimport os\nos.write(1, (os.environ['CUDA_VISIBLE_DEVICES'] + "
                  "os.environ['PET_NPROC_PER_NODE'] + ' ').encode())\n", 0o755)
    job = cluster.srun("--torch-env=cu121", "--torch-dist", "--torch-skip=library,python", "--gres=gpu:2",
                       "-N1",
                       "-n2", "./torchrun")
    assert sorted(job.stdout.split()) == ["01", "11"], job


@pytest.mark.parametrize("code, is_rank", [("import lightning", False), ("import torch", True)])
def test_lightning_alone_on_its_node_is_left_to_start_its_workers(cluster, code, is_rank):
    cluster.write("train.py", code)
    cluster.write("run.sh", f"{ENVIRONMENT_LINE} # python train.py\n")
    env, = environments_of(cluster.srun(CPU, "--torch-dist", "bash", "run.sh"))
    assert ("LOCAL_RANK" in env) == is_rank and env["NODE_RANK"] == "0" and "MASTER_ADDR" in env
