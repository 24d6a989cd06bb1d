"""`stats` and `why` with a real slurmdbd."""

import json
import time

import pytest

from support import accounting, facts, paths
from support.cluster import admin, wait_until
from support.files import write
from support.hardware import Machine, two_gpus
from support.jobs import PYTHON
from support.sandbox import other_slurm
from support.submission import system_log

DOOMED = f"{PYTHON} -c 'import absent'"


@pytest.fixture(scope="module", autouse=True)
def slurmdbd():
    if other_slurm.lacks_accounting():
        pytest.skip("the Slurm of TORCH_ENV_SLURM has no slurmdbd")
    accounting.start()


def test_stats_tells_what_became_of_the_jobs_that_would_be_refused(cluster):
    cluster.hardware(Machine(two_gpus()))
    facts.collect(cluster, """mode = "warn",
        checks = { fussy = function(job) return job.env.FUSS and { summary = "no", refuse = true } end }""")
    with system_log() as entries:
        admin("scontrol", "update", "PartitionName=gpu", "State=DOWN")
        waiting = cluster.run("sbatch", "--parsable", "--torch-env=cpu", "--gres=gpu:2",
                              "--wrap", f"sleep 2; {DOOMED}")
        time.sleep(3)
        admin("scontrol", "update", "PartitionName=gpu", "State=UP")
        hidden = cluster.sbatch(f"srun {DOOMED}; echo done", "--torch-env=cpu")
        sound = cluster.sbatch(f"{PYTHON} -c pass", "--torch-env=cpu", env={"FUSS": "1"})
        cluster.sbatch(DOOMED, "--torch-env=cpu", "--torch-check=enforce")
        accounting.wait_for(int(waiting.stdout), "FAILED")
        for job in (hidden, sound):
            accounting.wait_for(job.id, "COMPLETED")
        wait_until(lambda: "FAILED" in admin("sacct", "-a", "-j", f"{hidden.id}.0"), "its step's record")
        lines = "".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries())
    log = write(paths.APPS / "log", lines)
    told = json.loads(facts.as_root("stats", "--json", log).stdout)
    assert (told["jobs"]["seen"], told["jobs"]["refused"], told["jobs"]["would_refuse"]) == (4, 1, 3), told
    failed = told["outcomes"]["failed"]
    assert failed["jobs"] == 2, told
    assert failed["queue_hours"] * 3600 >= 2.9 and failed["gpu_hours"] * 3600 >= 3.9, told
    assert [(job["job"], job["user"], job["errors"]) for job in told["ran_well"]] == [
        (str(sound.id), paths.USER, ["local.fussy"])]
    assert "enforce would have been wrong" in facts.as_root("stats", log).stdout


def test_why_knows_the_owner_before_the_database_does(cluster):
    for _ in range(5):
        told = cluster.torch_env("why", str(cluster.sbatch("exit 3").id))
        assert "ended with the code 3:0" in told.stdout, told


def test_why_knows_a_job_that_only_the_database_remembers(cluster):
    cluster.write("lib/train.py", "import absent\n")
    cluster.write("old.sh", f"#!/bin/bash\n#SBATCH -o %x-%j.log\n{PYTHON} -m $1\n")
    job = cluster.submit("sbatch", "old.sh", "train", env={"PYTHONPATH": cluster.work / "lib"})
    refused = cluster.srun("--torch-env=cpu", PYTHON, "-c", "import absent")
    for one in (job, refused):
        accounting.wait_for(one.id, "FAILED")
    (cluster.work / "old.sh").unlink()
    accounting.restart_controller()
    assert cluster.run("scontrol", "show", "job", str(job.id)).code != 0
    told = cluster.torch_env("why", str(job.id))
    assert told.code == 78 and "error[script.import]" in told.stdout and "its log says" in told.stdout, told
    assert "has not kept" not in told.stdout, told
    assert "torch-env:script.import" in admin("sacct", "-a", "-j", str(refused.id), "-P", "-o", "Comment")
