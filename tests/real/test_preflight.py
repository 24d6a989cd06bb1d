"""--torch-preflight with real PyTorch and gloo, across two nodes. The rarer faults are in the _full file."""

import json

from support import preflight
from support.cases import Case, cases
from support.nodes import Verdict
from support.user import Job

LISTENERS = """\
rows = [line.split() for name in ("tcp", "tcp6") for line in open("/proc/net/" + name).readlines()[1:]]
print(*[row[1] for row in rows if row[3] == "0A" and 10999 <= int(row[1][-4:], 16) < 20000])
"""


def judge(cluster, asset, seconds=120, fault="", ranks=1):
    """Rank 0's verdict, from `torch-env run`, which has JSON."""
    preflight.set_up(cluster, asset("conda-cpu"))
    run = f"torch-env run --json --env cpu --preflight {seconds} -- python -c pass >verdict.$SLURM_PROCID"
    cluster.srun(f"-N{ranks}", "sh", "-c", run, timeout=300,
                 env=preflight.faulty(cluster, fault, ranks - 1) if fault else {})
    report = (cluster.work / "verdict.0").read_text()
    return Verdict(Job(78 if json.loads(report)["verdict"] == "fail" else 0, report, ""))


test_preflight = cases(
    judge,
    Case("note dist.preflight-passed", {"seconds": 120}, {"seconds": 0}, shows="1 rank over gloo"),
    Case("error dist.preflight", {"fault": preflight.DIES}, {"ranks": 2}, "died running a kernel",
         "--exclude=node"),
    Case("warning dist.slow-rank", {"fault": preflight.SLOW}, {"ranks": 2}, "rank 1 on node2",
         "--exclude=node2"),
)


def test_it_runs_once_for_a_job_and_its_nodes_and_leaves_nothing(cluster, asset):
    preflight.set_up(cluster, asset("conda-cpu"))
    cluster.write("look.py", LISTENERS)
    job = cluster.sbatch("srun python -c pass\nsrun python look.py\npgrep -c -u $USER python\ntrue",
                         "--torch-env=cpu", "--torch-preflight", "-N2", timeout=300)
    assert (job.code, job.stdout) == (0, "\n\n0\n"), job
    assert job.stderr == "torch-env: cpu: preflight passed: 2 ranks over gloo\n", job


def test_a_bad_limit_is_named(cluster):
    job = cluster.srun("--torch-env=cpu", "--torch-preflight=soon", "true")
    assert job.code == 64 and "--torch-preflight takes a number of seconds" in job.stderr, job


def test_a_program_without_torch_runs_and_is_told(cluster):
    job = cluster.srun("--torch-env=cpu", "--torch-preflight", "-N2", "echo", "ran")
    assert (job.code, job.stdout) == (0, "ran\nran\n") and "not checked: dist.preflight" in job.stderr, job
