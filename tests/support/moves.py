"""Batch jobs that meet a node which has lost its GPUs."""

import pytest

from .cluster import Cluster, admin, wait_until
from .hardware import Machine, NvidiaDriver
from .nodes import PROFILES

OPTIONS = ("--torch-env=nvidia", "--torch-skip=library", "--gres=gpu:1")
# The user's own use of the field that holds a job's marks.
COMMENT = "mine; too \n and 'more'; torch-env:trial"
FIELDS = [pytest.param((), id="no comment"), pytest.param((f"--comment={COMMENT}",), id="comment")]
LOST = Machine([NvidiaDriver()])


def break_nodes(cluster: Cluster, *nodes: str) -> None:
    cluster.site(PROFILES)
    cluster.hardware(LOST, *nodes)


def submit(cluster: Cluster, *options: str) -> int:
    return int(cluster.run("sbatch", "--parsable", "--output=out", "--error=err", *OPTIONS, *options,
                           "--wrap=echo ran on $SLURMD_NODENAME").stdout)


def wait_for_move(cluster: Cluster, job: int | str, restarts: int = 1) -> None:
    wait_until(lambda: (cluster.job_field(job, "Restarts"), cluster.job_field(job, "JobState")) ==
               (str(restarts), "PENDING"), f"job {job} to be requeued")


def comment(job: int | str) -> str:
    return admin("squeue", "--noheader", "--states=all", f"--jobs={job}", "--format=%k").removesuffix("\n")


def hurry(job: int | str, *changes: str) -> None:
    """Slurm keeps a requeued job waiting for two minutes."""
    admin("scontrol", "update", f"JobId={job}", "StartTime=now", *changes)
