"""docs/batch-scripts.md and docs/programs.md."""

import pytest

from support.manual import CPU, CU121, GPU, check, venv
from support import paths
from support.files import write
from support.hardware import Machine
from support.nodes import stand_in_torch, stand_in_torch_npu
from support.vendors import AscendDriver, cann, two_npus

BAD = "python3 -c 'import absent_package'"
REFUSED = "error script.import"


def read(cluster, text):
    return check(cluster, "--", cluster.write("j.sh", f"#!/bin/bash\n{text}\n"))


def nested_files(cluster, count):
    for number in range(1, count):
        cluster.write(f"{number}.sh", f"source {number + 1}.sh\n")
    cluster.write(f"{count}.sh", BAD)


@pytest.mark.parametrize("text", [
    f"eval \"{BAD}\"", f"( {BAD} )", f"exec {BAD}", f"bash -c \"{BAD}\"", f"time {BAD}",
    f"numactl --interleave=all {BAD}", "X=1; ${X:+python3} -c 'import absent_package'",
    f"cd ~; {BAD}", f"cd $(dirname /usr/bin/x); ./{BAD}", f"cd $(pwd); {BAD}",
    f"set -e; for x in a b; do {BAD}; done", f"if [ a = a ]; then {BAD}; fi",
    f"while [ -f x ]; do echo waiting; sleep 1; done; {BAD}",
    f"if [ -n \"$SLURM_JOB_ID\" ]; then nvidia-smi; mkdir out; fi; {BAD}",
    f"cp -r data $TMPDIR; {BAD}", f"cp -r data \"$TMPDIR/data\"; {BAD}", f"rsync -a data/ $TMPDIR/; {BAD}",
    f"export MASTER_ADDR=$(hostname); {BAD} $SLURM_JOB_ID", f"{BAD} || exit 1\necho done",
    f"srun -n1 --output=x.out --cpu-bind=none {BAD}",
])
def test_what_is_followed(cluster, text):
    found = read(cluster, text)
    assert REFUSED in found.said, found.not_checked


def test_copying_into_tmpdir_is_passed_over_where_the_user_has_one(cluster):
    cluster.env["TMPDIR"] = "/tmp"
    assert REFUSED in read(cluster, f"cp -r data $TMPDIR; {BAD}").said


@pytest.mark.parametrize("lines", [
    "module load good; module unload good", "module load good; module swap good other",
    "module load good; module reset", "module load good; module restore saved", "ml good; ml purge",
    "module use /apps/more; module load extra", "ml good; ml swap good other"])
def test_module_lines_are_carried_out(cluster, modules, lines):
    write(paths.APPS / "packages/absent_package.py", "")
    modules.add("good/1", env={"PYTHONPATH": paths.APPS / "packages"})
    modules.add("other/1")
    write(paths.APPS / "more/extra/1.lua", "")
    cluster.env["LMOD_SYSTEM_DEFAULT_MODULES"] = "other"
    assert cluster.shell("module load other; module save saved").code == 0
    assert "script.import" not in read(cluster, f"module load good; {BAD}").said
    found = read(cluster, f"{lines}; {BAD}")
    assert '"batch"' not in found.not_checked
    assert (REFUSED in found.said) == (cluster.shell(f"{lines}; {BAD}").code == 1)


@pytest.mark.parametrize("line", ["bash inner.sh", "bash inner", ". ./inner", "bash inner.bash", "./train",
                                  "bash inner.slurm"])
def test_a_file_is_read_whatever_its_name(cluster, line):
    for name in ("inner", "inner.sh", "inner.bash", "inner.slurm"):
        cluster.write(name, f"{BAD}\n")
    cluster.write("train", "#!/usr/bin/python3\nimport absent_package\n", 0o755)
    job = cluster.sbatch(line, CPU)
    assert job.code == 78 and "error[script.import]" in job.stderr, job


@pytest.mark.parametrize("within, beyond", [
    ("for x in " + "a " * 32 + "; do cd .; done", "for x in " + "a " * 33 + "; do cd .; done"),
    ("true\n" * 4900, "true\n" * 5001),
    ("( " * 90 + "true" + " )" * 90, "( " * 101 + "true" + " )" * 101),
    ("".join(f"python3 -c 'x={n}'\n" for n in range(7)), "".join(f"python3 -c 'x={n}'\n" for n in range(8))),
], ids=["rounds", "statements", "brackets", "commands"])
def test_the_limits_of_the_reading(cluster, within, beyond):
    found = read(cluster, f"{within}\n{BAD}")
    assert "script.import" in found.findings, found.not_checked
    found = read(cluster, f"{beyond}\n{BAD}")
    assert found.job.code == 0 and "script.import" not in found.findings and '"batch"' in found.not_checked


@pytest.mark.parametrize("size, is_read", [(990_000, True), (1_100_000, False)])
def test_a_sourced_file_may_have_1_mb(cluster, size, is_read):
    cluster.write("big.sh", "#" * size + "\n")
    assert (REFUSED in read(cluster, f"source big.sh; {BAD}").said) == is_read


@pytest.mark.parametrize("count, is_read", [(15, True), (16, False)])
def test_16_files_one_inside_another(cluster, count, is_read):
    nested_files(cluster, count)
    assert (REFUSED in read(cluster, "source 1.sh").said) == is_read


def test_auto_takes_ascend_from_the_torch_that_the_script_runs(cluster, modules):
    cluster.hardware(Machine([AscendDriver(), *two_npus()]))
    modules.add("cann/8.0.RC1", prefix=cann(paths.APPS / "cann", "8.0.RC1"))
    python, site = venv(cluster)
    stand_in_torch_npu(stand_in_torch(site, "2.1.0"), "2.1.0.post3")
    for name, version in (("torch", "2.1.0"), ("torch_npu", "2.1.0.post3")):
        write(site / f"{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
    show = cluster.write("show.py", "import os, torch\nprint(os.environ.get('LOADEDMODULES'))\n")
    options = ("--torch-env=auto", "--gres=npu:1", "--torch-check=warn")
    assert "cann/8.0.RC1" in cluster.srun(*options, python, show).stdout
    job = cluster.sbatch("source env/bin/activate\npython show.py", *options)
    assert "cann/8.0.RC1" in job.stdout, job


@pytest.mark.parametrize("option", ["--gres=none", CPU])
def test_a_cpu_step_may_have_a_cpu_torch(cluster, modules, option):
    modules.standard()
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0+cpu")
    job = cluster.sbatch(f"srun {option} {python} -c 'import torch'", CU121, GPU)
    assert job.code == 0, job


@pytest.mark.parametrize("prefix", [
    "nice -n 5", "nohup", "/usr/bin/time -v", "timeout 5", "stdbuf -oL", "taskset -c 0",
    "torch-env bind --", "env " * 11])
def test_a_command_behind_a_prefix(cluster, prefix):
    if "time " in prefix:
        prefix = f"{cluster.write('time', b'x', 0o755)} -v"
    assert REFUSED in check(cluster, "--", *prefix.split(), "python3", "-c", "import absent_package").said


@pytest.mark.parametrize("count, is_read", [(95, True), (105, False)])
def test_the_first_100_own_modules_are_read(cluster, count, is_read):
    for number in range(count):
        cluster.write(f"own{number}.py", "import absent_package\n" if number == count - 1 else "")
    script = cluster.write("x.py", "".join(f"import own{number}\n" for number in range(count)))
    found = check(cluster, "python3", script)
    assert ("script.import" in found.findings) == is_read
    assert is_read or '"script' in found.not_checked, found.not_checked


def test_a_file_over_2_mb_is_not_checked(cluster):
    found = check(cluster, "python3", cluster.write("x.py", "import absent_package\n" + "#" * 2_100_000))
    assert found.job.code == 0 and '"script' in found.not_checked, found.job


@pytest.mark.parametrize("text, said", [
    ("with open(__file__):\n    import absent_package", ""),
    ("for _ in [1]:\n    import absent_package", ""),
    ("def f():\n    import absent_package", ""),
    ("def f():\n    import absent_package\nf()", "warning script.import"),
    ("import importlib\nimportlib.import_module('absent_package')", ""),
])
def test_what_is_certain(cluster, text, said):
    assert check(cluster, "--skip=python", "python3", cluster.write("x.py", text + "\n")).said == said
