"""batch.*: the mistakes in a job script that come before its Python."""

from support.cases import Case, cases
from support.manual import check


def judge(host, lines="", option="--time=5"):
    (host.work / "project").mkdir()
    host.write("job.sh", f"#!/bin/bash\n#SBATCH {option}\n{lines}\npython3 -c pass\n")
    return check(host, "--", "./job.sh")


test_batch = cases(
    judge,
    Case("warning batch.output", {"option": "--output=/absent/%j.out"}, fix="mkdir -p /absent"),
    Case("warning batch.chdir", {"option": "--chdir=porject --output=/dev/null"}, fix="/project"),
    Case("warning batch.late-option", {"lines": "set -e\n#SBATCH --gres=gpu:1"}, shows="--gres"),
)
