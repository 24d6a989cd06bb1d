"""How far a job script and a Python script are read, and what in them counts as certain."""

import pytest

from support.files import write
from support.manual import check, venv
from support.tiny_torch import install, tiny_torch

BAD = "python3 -c 'import absent_package'"
REFUSED = "error script.import"


def read(host, text):
    return check(host, "--", host.write("j.sh", f"#!/bin/bash\n{text}\n"))


def nested_files(host, count):
    for number in range(1, count):
        host.write(f"{number}.sh", f"source {number + 1}.sh\n")
    host.write(f"{count}.sh", BAD)


@pytest.mark.parametrize("text", [
    f"eval \"{BAD}\"", f"( {BAD} )", f"exec {BAD}", f"bash -c \"{BAD}\"", f"time {BAD}",
    f"numactl --interleave=all {BAD}", "X=1; ${X:+python3} -c 'import absent_package'",
    f"cd ~; {BAD}", f"cd $(dirname /usr/bin/x); ./{BAD}", f"cd $(pwd); {BAD}",
    f"set -e; for x in a b; do {BAD}; done", f"if [ a = a ]; then {BAD}; fi",
    f"while [ -f x ]; do echo waiting; sleep 1; done; {BAD}",
    f"if [ -n \"$SLURM_JOB_ID\" ]; then nvidia-smi; mkdir out; fi; {BAD}",
    f"cp -r data $TMPDIR; {BAD}", f"cp -r data \"$TMPDIR/data\"; {BAD}", f"rsync -a data/ $TMPDIR/; {BAD}",
    f"export MASTER_ADDR=$(hostname); {BAD} $SLURM_JOB_ID", f"{BAD} || exit 1\necho done",
    f"srun -n1 --output=x.out --cpu-bind=none {BAD}", f"srun --gpu-freq high --reservation=course {BAD}",
])
def test_what_is_followed(host, text):
    found = read(host, text)
    assert REFUSED in found.said, found.not_checked


@pytest.mark.parametrize("other, said", [("import absent_package", REFUSED), ("", "warning script.import")])
def test_in_a_loop_only_a_command_that_works_may_make_what_another_lacks(host, other, said):
    host.write("train.py", "import absent_package\n")
    host.write("other.py", other)
    text = "for seed in 1 2; do python3 other.py; python3 train.py || exit; done"
    assert check(host, "--skip=python", "--", host.write("j.sh", f"#!/bin/bash\n{text}\n")).said == said


@pytest.mark.parametrize("lines", [
    "source ~/$(whoami).sh", "source ~/$(id -un).sh",
    "cd sub; source $(git rev-parse --show-toplevel)/top.sh"])
def test_what_the_job_would_print_is_known(host, lines):
    write(host.home / f"{host.run('whoami').stdout.strip()}.sh", "")
    assert host.shell("mkdir sub .git; touch top.sh .git/HEAD").code == 0
    host.write("train.py", "import absent_package\n")
    assert REFUSED in read(host, f"{lines}\npython3 {host.work}/train.py").said


@pytest.mark.parametrize("line, said", [
    ("python -c 'import sys; sys.version or sys.exit(1)'", "error"),
    ("python -m tensorboard.main &", "error"), ("python -m torch.utils.collect_env", "error"),
    ("python -c 'print(\"none (yet)\")  # make(it)'", "error"),
    ("python -c 'import sys\nif not sys.path: raise SystemExit(f\"bad ({sys.path}) path\")'", "error"),
    ("python -c 'import os; print(f\"{os.mkdir(str(1))}\")'", "warning"),
    ("python -c 'import own; print(1)'", "warning"),
    ("python -c 'print(1, file=open(\"b\", \"at\"))'", "warning"),
    ("python -c 'import shutil; print(shutil.copy(\"a\", \"b\"))'", "warning")])
def test_what_only_looks_makes_no_package(host, line, said):
    python, site = venv(host)
    tiny_torch(site)
    write(site / "torch/utils/collect_env.py", "import os\nos.system('python -m pip list')\n")
    write(site / "tensorboard/main.py", "")
    host.write("own.py", "")
    host.write("train.py", "import absent_package\n")
    assert f"{said} script.import" in read(host, f"PATH={python.parent}\n{line}\npython train.py").said


@pytest.mark.parametrize("module, earlier, folder, said", [
    ("transformers", "open('data', 'w')", ".", "error"),
    ("transformers", "open('data', 'w')", "made-later", "warning"),
    ("own_pb2", "open('data', 'w')", ".", "warning"),
    ("transformers", "import subprocess", ".", "warning"),
    ("transformers", "import helper", ".", "warning"),
    ("transformers", "open('transformers.py', 'w')", ".", "warning"),
    ("transformers", "def later():\n    import own", ".", "warning")])
def test_a_well_known_package_comes_only_from_a_program_that_can_install(host, module, earlier, folder, said):
    python, site = venv(host)
    write(site / "helper/__init__.py", "")
    host.write("prepare.py", earlier + "\n")
    host.write("own.py", "")
    host.write("train.py", f"import {module}\n")
    lines = f"{python} prepare.py\nPYTHONPATH={folder} {python} train.py"
    assert f"{said} script.import" in read(host, lines).said


def test_a_program_that_is_handed_unknown_files_may_mend_their_syntax(host):
    host.write("train.py", "print 1\n")
    assert "error script.syntax" in read(host, "ls | xargs wc\npython3 train.py").said
    assert "script.syntax" not in read(host, "ls | xargs mend\npython3 train.py").said


@pytest.mark.parametrize("order, said", [("train plot", "warning"), ("train plot train2", "error"),
                                         ("prepare plot", "error"), ("train evaluate", "error")])
def test_a_fault_after_all_work_with_torch_does_not_cost_that_work(host, order, said):
    python, site = venv(host)
    tiny_torch(site)
    for name, code in {"train": "import torch", "train2": "import torch", "plot": "import matplotlib",
                       "prepare": "", "evaluate": "import torch, matplotlib"}.items():
        host.write(f"{name}.py", code + "\n")
    lines = "".join(f"{python} {name}.py\n" for name in order.split())
    assert f"{said} script.import" in read(host, f"set -e\n{lines}").said


def test_a_missing_launcher_fails_whatever_code_is_checked_out(host):
    lines = "git checkout other\nPATH=/usr/sbin\ntorchrun train.py"
    assert "error python.not-found" in read(host, lines).said


@pytest.mark.parametrize("code, said", [
    ("from . import part\nimport absent_package", "error script.import"),
    ("try:\n    import absent_package\nexcept ImportError:\n    pass", ""),
    ("from . import needy", "error package.import")])
def test_the_imports_of_an_installed_program_count_and_it_is_not_started(host, code, said):
    python, site = venv(host)
    tiny_torch(site)
    install(site, "tool", "1.0", {"tool/part.py": "", "tool/needy.py": "from json import absent\n",
                                  "tool/__main__.py": f"{code}\nraise SystemExit('started')\n"})
    assert check(host, "--", python, "-m", "tool").said == said


@pytest.mark.parametrize("earlier, is_refused", [
    ("print('pip install torch')", True), ("import os\nos.system('make')", False),
    ("import torch, os\nos.system('pip install tqdm')", True),
    ("import os\nos.system('pip3 -q install -r requirements.txt')", False),
    ("import subprocess\nsubprocess.run(['uv', 'sync'])", False), ("open('settings', 'w')", False),
    ("open('paths.sh', 'w')", False), ("open('path' + 's.sh', 'w')", False)])
def test_a_program_that_works_may_install_torch_or_rewrite_settings(host, earlier, is_refused):
    python, _ = venv(host)
    host.write("prepare.py", earlier + "\n")
    host.write("settings", ". ./paths.sh\n")
    host.write("paths.sh", f"PYTHON={python}\n")
    host.write("train.py", "import torch\n")
    said = read(host, f"{python} prepare.py\n. ./settings\n$PYTHON train.py").said
    assert f"{'error' if is_refused else 'warning'} python.no-torch" in said


@pytest.mark.parametrize("earlier, folder, code, said", [
    ("import shutil", "new", "import torch", "warning python.no-torch"),
    ("import shutil", ".", "import torch", "error python.no-torch"),
    ("import json", "new", "import torch", "error python.no-torch"),
    ("suffix = '.py'", ".", "print 1", "warning script.syntax"),
    ("import json", ".", "print 1", "error script.syntax")])
def test_a_program_that_works_may_unpack_an_environment_or_rewrite_code(host, earlier, folder, code, said):
    python, _ = venv(host)
    host.write("prepare.py", earlier + "\n")
    host.write("train.py", code + "\n")
    assert said in read(host, f"{python} prepare.py\nPATH={folder}:$PATH {python} train.py").said


@pytest.mark.parametrize("module, said", [("torch", "warning"), ("sys", "error")])
def test_a_report_on_torch_may_be_all_that_a_job_is_for(host, module, said):
    python, site = venv(host)
    tiny_torch(site)
    lines = f"{python} -c 'import {module}; print(1)'\n{python} -c 'import absent_package'\necho done"
    assert f"{said} script.import" in read(host, lines).said


@pytest.mark.parametrize("between, said", [(";", "error"), ("||", "warning")])
def test_only_a_script_that_looks_at_a_launcher_may_fall_back_on_plain_python(host, between, said):
    python, _ = venv(host)
    host.write("train.py", "")
    lines = f"PATH={python.parent}\ntorchrun train.py {between} python train.py"
    assert f"{said} python.not-found" in read(host, lines).said


@pytest.mark.parametrize("line, is_refused", [
    ("rm -f old.log $TMPDIR/$RANDOM", True), ("rm $(find . -name torch.py)", False),
    ("for f in $(ls); do mv $f $f.old; done", False)])
def test_a_file_that_hides_a_package_may_be_removed_first(host, line, is_refused):
    python, site = venv(host)
    tiny_torch(site)
    host.write("torch.py", "from torch import nn\n")
    host.write("train.py", "import torch.nn\n")
    assert (read(host, f"{line}\n{python} train.py").job.code == 78) == is_refused


@pytest.mark.parametrize("line, said", [("cd $TMPDIR; python -m pip install .", "error python.not-found"),
                                        ("which python", "error python.not-found"), ("which python || :", ""),
                                        ("which python | cat", "")])
def test_a_script_that_ends_on_not_finding_python(host, line, said):
    assert read(host, f"set -e; PATH=/usr/sbin\n{line}").said == said


def test_copying_into_tmpdir_is_passed_over_where_the_user_has_one(host):
    host.env["TMPDIR"] = "/tmp"
    assert REFUSED in read(host, f"cp -r data $TMPDIR; {BAD}").said


@pytest.mark.parametrize("lines", [
    "module load good; module unload good", "module load good; module swap good other",
    "module load good; module reset", "ml good; ml purge", "ml good; module purg",
    "module use ../apps/more; module load extra", "ml good; ml swap good other"])
def test_module_lines_are_carried_out(host, modules, lines):
    write(host.apps / "packages/absent_package.py", "")
    modules.add("good/1", env={"PYTHONPATH": host.apps / "packages"})
    modules.add("other/1")
    write(host.apps / "more/extra/1.lua", "")
    host.env["LMOD_SYSTEM_DEFAULT_MODULES"] = "other"
    sound = read(host, f"module load good; {BAD}")
    assert "script.import" not in sound.findings and "batch" not in sound.gaps
    found = read(host, f"{lines}; {BAD}")
    assert "batch" not in found.gaps, found.not_checked
    assert (REFUSED in found.said) == (host.shell(f"{lines}; {BAD}").code == 1)


@pytest.mark.parametrize("within, beyond", [
    ("true\n" * 5000, "true\n" * 60_001),
    ("( " * 90 + "true" + " )" * 90, "( " * 101 + "true" + " )" * 101),
    ("".join(f"python3 -c 'x={n}'\n" for n in range(23)),
     "".join(f"python3 -c 'x={n}'\n" for n in range(24))),
], ids=["statements", "brackets", "commands"])
def test_the_limits_of_the_reading(host, within, beyond):
    found = read(host, f"{within}\n{BAD}")
    assert "script.import" in found.findings, found.not_checked
    found = read(host, f"{beyond}\n{BAD}")
    assert found.job.code == 0 and "script.import" not in found.findings and '"batch"' in found.not_checked


@pytest.mark.parametrize("size, is_read", [(990_000, True), (1_100_000, False)])
def test_a_sourced_file_may_have_1_mb(host, size, is_read):
    host.write("big.sh", "#" * size + "\n")
    assert (REFUSED in read(host, f"source big.sh; {BAD}").said) == is_read


@pytest.mark.parametrize("count, is_read", [(15, True), (16, False)])
def test_16_files_one_inside_another(host, count, is_read):
    nested_files(host, count)
    assert (REFUSED in read(host, "source 1.sh").said) == is_read


@pytest.mark.parametrize("prefix", [
    "nice -n 5", "nohup", "/usr/bin/time -v", "timeout 5", "stdbuf -oL", "taskset -c 0",
    "torch-env bind --", "env " * 11])
def test_a_command_behind_a_prefix(host, prefix):
    if "time " in prefix:
        prefix = f"{host.write('time', b'x', 0o755)} -v"
    assert REFUSED in check(host, "--", *prefix.split(), "python3", "-c", "import absent_package").said


@pytest.mark.parametrize("count, is_read", [(95, True), (105, False)])
def test_the_first_100_own_modules_are_read(host, count, is_read):
    for number in range(count):
        host.write(f"own{number}.py", "import absent_package\n" if number == count - 1 else "")
    script = host.write("x.py", "".join(f"import own{number}\n" for number in range(count)))
    found = check(host, "python3", script)
    assert ("script.import" in found.findings) == is_read
    assert is_read or '"script' in found.not_checked, found.not_checked


def test_a_file_over_2_mb_is_not_checked(host):
    found = check(host, "python3", host.write("x.py", "import absent_package\n" + "#" * 2_100_000))
    assert found.job.code == 0 and '"script' in found.not_checked, found.job


@pytest.mark.parametrize("text, said", [
    ("with open(__file__):\n    import absent_package", ""),
    ("for _ in [1]:\n    import absent_package", ""),
    ("def f():\n    import absent_package", ""),
    ("def f():\n    import absent_package\nf()", "warning script.import"),
    ("import importlib\nimportlib.import_module('absent_package')", ""),
])
def test_what_is_certain(host, text, said):
    assert check(host, "--skip=python", "python3", host.write("x.py", text + "\n")).said == said


@pytest.mark.parametrize("line", [
    "module load $T", "module save $T", "conda run $T", "conda activate $T", "declare -$T", "cd $T", "$T",
    "source $T", "bash $T", "echo >$T.py", "srun --$T true", "srun --bcast=$T true", "env $T", 'eval "$T"',
    "source d/$T/setup.sh", "d/$T/tool", "s3cret", "PASSWORD= s3cret python3 -V", "bash s3cret",
    "https://me:s3cret@host/r.git", "cd https://me:s3cret@host/r", 'bash "$0" s3cret'])
def test_no_value_shows_in_what_is_said_of_a_line(host, line):
    host.write("d/s3cret/setup.sh", "make\n")
    host.write("d/s3cret/tool", "#!/absent\n", 0o755)
    host.write("job.sh", f"#!/bin/bash\n{line}\n/usr/bin/python3 -c 'import absent'\n")
    job = host.torch_env("check", "--", "job.sh", env={"T": "s3cret"})
    assert "not checked: batch: " in job.stderr or "[script.import]" in job.stderr, job
    assert "s3cret" not in job.stderr and "\\x00" not in job.stderr, job
