"""Really runs a broken job and its healthy twin, on real PyTorch, Lightning, accelerate and DeepSpeed."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from . import assets, paths
from .cluster import Cluster, Job, admin
from .environments import activated

# The alarm starts after the imports, so that a slow machine is not taken for a hang.
START = """\
import os, signal, sys
import torch
import torch.distributed as dist
{imports}
signal.signal(signal.SIGALRM, signal.SIG_DFL)
signal.alarm(int(os.environ["PATIENCE"]))
"""
HUNG = "Alarm clock|SIGALRM|timed out|Timed out|Timeout|HUNG"


def program(body: str, imports: str = "") -> str:
    return START.format(imports=imports) + body + "\nos.write(1, b'it worked\\n')\n"


ALL_REDUCE = program("dist.init_process_group('gloo')\ntotal = torch.ones(1)\ndist.all_reduce(total)\n"
                     "os.write(1, b'%d ranks\\n' % total)")


def set_up(cluster: Cluster) -> None:
    cluster.env.update(activated(assets.get("pypi-cu121")))
    folders = [assets.get("trainers"), assets.get("deepspeed")]
    cluster.env["PYTHONPATH"] = ":".join(map(str, folders))
    cluster.env["PATH"] += "".join(f":{folder}/bin" for folder in folders)


def ticks_of_user() -> int:
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = file.read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12]) if file.stat().st_uid == paths.UID else 0
    return ticks


def final_state(cluster: Cluster, job_id: int) -> str:
    """HUNG for a job that computes nothing for 20 seconds. Some of torchrun's waits cannot be shortened."""
    while True:
        before = ticks_of_user()
        with suppress(TimeoutError):
            return cluster.final_state(job_id, 20)
        if abs(ticks_of_user() - before) < 5:
            admin("scancel", str(job_id))
            cluster.final_state(job_id)
            return "HUNG"


@dataclass
class Run:
    options: str
    lines: str
    code: str = ALL_REDUCE

    def start(self, cluster: Cluster, patience: int, *more: str) -> Job:
        cluster.write("train.py", self.code)
        cluster.write("job.sh", f"#!/bin/bash\n#SBATCH --torch-env=cpu {self.options}\n{self.lines}\n")
        (cluster.work / "log").unlink(missing_ok=True)
        env = {"PATIENCE": str(patience), "PET_RDZV_CONF": f"timeout={patience},join_timeout={patience},"
               f"read_timeout={patience}"}
        job = cluster.run("sbatch", "--parsable", "-o", "log", *more, "job.sh", env=env)
        if job.code == 0:
            job.id = int(job.stdout)
            job.state = final_state(cluster, job.id)
            job.stdout = (cluster.work / "log").read_text(errors="replace")
        return job

    def assert_breaks(self, cluster: Cluster, said: str, symptom: str) -> str:
        """`said` is a severity and an id. Gives the first fix."""
        job = self.start(cluster, 6, "--torch-check=warn")
        severity, name = said.split()
        report = re.search(rf"warning\[{name}\].*\n(  .*\n)+", job.stderr + job.stdout)
        assert report and ("would refuse" in report[0]) == (severity == "error"), job
        assert re.search(symptom, f"{job.stdout} {job.state}"), job
        assert severity != "error" or job.state in ("FAILED", "HUNG"), job
        return str(re.findall(r"  fix +(.*?)(?:  \(.*)?\n", report[0])[0])

    def assert_works(self, cluster: Cluster, shows: str = "it worked") -> Job:
        job = self.start(cluster, 600)
        assert job.state == "COMPLETED" and shows in job.stdout, job
        assert "warning[" not in job.stderr + job.stdout, job
        return job
