"""A job whose worker processes choose one thread each is no slower with the option."""

from support import story
from support.bench import at_most, command, medians

POOL = """\
import os
os.environ.setdefault("OMP_NUM_THREADS", "1")
from multiprocessing import Pool

import torch


def work(_):
    x = torch.ones(256, 256)
    for _ in range(6000):
        x @ x


if __name__ == "__main__":
    with Pool(2) as pool:
        pool.map(work, range(2))
"""


def test_a_pool_of_two_workers_on_two_cores(cluster, asset):
    story.set_up(cluster, asset("pypi-cu121"))
    cluster.write("pool.py", POOL)
    steps = {"--torch-env=cu121": ["srun", "--torch-env=cu121"], "no option": ["srun"]}
    taken = medians({name: command(*srun, "-c2", "--gres=gpu:1", "python", "pool.py", **cluster.as_user())
                     for name, srun in steps.items()})
    assert at_most("--torch-env / no option, for Pool(2) under srun -c2",
                   taken["--torch-env=cu121"] / taken["no option"], 1.05)
