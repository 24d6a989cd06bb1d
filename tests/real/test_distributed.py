"""With --torch-dist and nothing else, real PyTorch's ranks on two nodes find each other."""

import pytest

from support import story

ALL_REDUCE = """\
import os
import socket

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
total = torch.tensor([10.0 ** dist.get_rank()])
dist.all_reduce(total)
os.write(1, f"{dist.get_rank()} {socket.gethostname()} {os.environ['LOCAL_RANK']} {int(total)}\\n".encode())
dist.destroy_process_group()
"""


@pytest.mark.parametrize("launch", ["-n4 python", "-n2 torchrun"])
def test_gloo_all_reduce(cluster, asset, launch):
    story.set_up(cluster, asset("site-built"))
    cluster.write("reduce.py", ALL_REDUCE)
    job = cluster.srun("--torch-env=cu121", "--torch-dist", "--gres=gpu:2", "-N2", *launch.split(),
                       "reduce.py", timeout=300)
    assert job.code == 0, job
    assert sorted(job.stdout.splitlines()) == ["0 node1 0 1111", "1 node1 1 1111", "2 node2 0 1111",
                                               "3 node2 1 1111"]
