"""What reading a job script costs, beyond its module commands and interpreters."""

import pytest

from support import paths
from support.bench import at_most, command, medians, peak_megabytes

CHECK = (paths.TORCH_ENV, "check", "--")
LAST = "python3 train.py\n"

# Twenty lines, with three branches whose outcome only the job knows.
BLOCK = """\
NAME_{n}="run_${{SLURM_JOB_ID}}_{n}"
export SETTING_{n}=$(basename "$PWD")/{n}
OPTIONS_{n}=(--seed {n} --name "$NAME_{n}")
if [ "$SLURM_ARRAY_TASK_ID" = {n} ]; then
    OPTIONS_{n}+=(--resume)
else
    RATE_{n}=$(( {n} * 2 + 1 ))
fi
report_{n}() {{
    local text=$1
    echo "$(date): ${{text%.*}}"
}}
case $(hostname) in
    gpu*) KIND_{n}=large ;;
esac
mkdir -p out/{n} && cp -r data out/{n}/
for part in a b c; do report_{n} "$part.txt"; done
[ -n "$SLURM_RESTART_COUNT" ] && export RESTARTED_{n}=1
python3 train.py "${{OPTIONS_{n}[@]}}" >out/{n}/log
report_{n} done
"""


def script(cluster, name, lines):
    cluster.write("train.py", "print('trained')\n")
    return cluster.write(name, f"#!/bin/bash\n{lines}{LAST}")


def blocks(count):
    return "".join(BLOCK.format(n=n) for n in range(count))


def test_time(cluster):
    # Python is asked once for each different command, which is not the reader's cost.
    without_python = {count: blocks(count).replace("python3 train.py", "echo") for count in (0, 10, 100)}
    user = cluster.as_user()
    actions = {f"{count * 20} lines": command(*CHECK, script(cluster, f"{count}.sh", lines), **user)
               for count, lines in without_python.items()}
    assert "not checked: batch" not in cluster.run(*CHECK, "100.sh").stderr
    none, few, many = medians(actions).values()
    assert all([at_most("ms to read 200 lines", (few - none) * 1e3, 50),
                at_most("time of check with ten times the lines", many / few, 10)])


@pytest.mark.parametrize("what, lines", [
    ("2,000 ordinary lines", blocks(100)),
    ("4,000 commands with their own variables", "".join(f"V{n}=1 python3 train.py\n" for n in range(4000))),
    ("2,000 exports between commands", "".join(f"export V={n}\npython3 train.py\n" for n in range(2000))),
    ("4,000 values of 100 kB", "V=" + "x" * 100_000 + "\n" + "".join(f"V{n}=$V{n}$V\n" for n in range(4000))),
    ("4 MB of short words", "echo " + "a " * 2_000_000 + "\n"),
    ("4 MB of short lines", "true\n" * 800_000),
], ids=lambda value: value if len(value) < 60 else "")
def test_memory(cluster, what, lines):
    large = cluster.as_user({f"LARGE_{n}": "x" * 10_000 for n in range(50)})
    assert at_most(f"MB for {what}, in an environment of 500 kB",
                   peak_megabytes(*CHECK, script(cluster, "job.sh", lines), **large), 64)
