"""A job that is submitted from inside another: srun really fails, and the printed line cures it."""

import re

import pytest

LINE = "srun python3 -c 'open(\"worked\", \"w\")'"


@pytest.mark.parametrize("outer, inner, symptom", [
    ("salloc -Q --mem-per-cpu=1G", "--mem=1G", "mutually exclusive"),
    ("salloc -Q -n4", "-N1", "More processors requested"),
    ("salloc -Q --gpus-per-node=2", "--gres=gpu:1", "Invalid generic resource"),
    ("srun -n1 -c2", "-n1 -c1", "CPU binding outside"),
])
def test_an_inherited_variable(cluster, outer, inner, symptom):
    def log_of(lines):
        cluster.write("job.sh", f"#!/bin/sh\n{lines}\n")
        options = f"--parsable -o log {inner} --torch-env=cpu --torch-check=warn"
        job = cluster.shell(f"{outer} sbatch {options} job.sh")
        cluster.final_state(int(job.stdout))
        return (cluster.work / "log").read_text()

    log = log_of(LINE)
    assert "warning[setting.outer-job]" in log and symptom in log, log
    assert not (cluster.work / "worked").exists()
    log = log_of(re.findall(r"fix +(unset [A-Z_ ]+)", log)[0] + "\n" + LINE)
    assert "warning" not in log and (cluster.work / "worked").exists(), log
