"""The options of a real srun or sbatch are held against the program, before the queue and in the step."""

import pytest

from support import facts
from support.launches import GROUP, TRAIN, lightning, loader, set_up

OURS = ("--torch-env=auto", "--torch-skip=library,torch,python,package,script")
TORCHRUN = "python3 -m torch.distributed.run"


def run(cluster, client, words, code):
    env = set_up(cluster, code, None, {})
    cluster.write("site/torch/__init__.py", "from unittest.mock import Mock\nsave = utils = Mock()\n")
    cluster.write("site/torch/distributed/__init__.py", "init_process_group = len\n")
    cluster.write("site/lightning/__init__.py", "from unittest.mock import Mock\nTrainer = Mock()\n")
    return cluster.shell(f"{client} {' '.join(OURS)} {words}", env=env)


@pytest.mark.parametrize("has_facts", [True, False], ids=["before-queue", "in-step"])
@pytest.mark.parametrize("name, broken, sound, code", [
    ("dist.lightning", "-N1 -n2 python3 train.py", "-N1 --ntasks-per-node=2 python3 train.py",
     lightning("devices=2")),
    ("dist.no-launcher", "-n2 python3 train.py", "-n2 --torch-dist python3 train.py", GROUP),
    ("dist.same-rank", f"-N2 {TORCHRUN} --nnodes=2 train.py",
     f"-N2 --torch-dist {TORCHRUN} --nnodes=2 train.py", GROUP),
], ids=["lightning", "bare", "torchrun"])
def test_a_refusal(cluster, has_facts, name, broken, sound, code):
    if has_facts:
        facts.collect(cluster)
    job = run(cluster, "srun", broken, code)
    assert job.code == 78 and f"error[{name}]" in job.stderr and (job.id is None) == has_facts, job
    job = run(cluster, "srun", sound, code)
    assert job.code == 0 and "warning" not in job.stderr, job


def test_the_variables_of_dist_are_foreseen(cluster):
    facts.collect(cluster)
    cluster.write("job.sh", "#!/bin/bash\nsrun bash -uc 'python3 train.py ${RANK:?} $MASTER_ADDR'\n")
    job = run(cluster, "sbatch --wait -o log", "-N2 --torch-dist job.sh", GROUP)
    assert job.code == 0 and "torch-env" not in job.stderr + (cluster.work / "log").read_text(), job


@pytest.mark.parametrize("name, wasteful, sound, code", [
    ("waste.copies", "-n2", "-n1", TRAIN),
    ("waste.gpus", "--gres=gpu:1", "", TRAIN),
    ("waste.workers", "-c1", "-c2", loader(4).replace("torch.ones(4)", "[1]")),
], ids=["copies", "gpus", "workers"])
def test_waste_is_told_once(cluster, name, wasteful, sound, code):
    facts.collect(cluster)
    job = run(cluster, "srun", f"{wasteful} python3 train.py", code)
    assert job.code == 0 and job.stderr.count(f"warning[{name}]") == 1, job
    job = run(cluster, "srun", f"{sound} python3 train.py", code)
    assert job.code == 0 and "warning" not in job.stderr, job
