"""The variables, the folder and the program that Slurm really gives a job. Each is also run without us."""

import pytest

from support.submission import offer, project_with_idle_venv

OPTIONS = "--torch-env=cu121", "--gres=gpu:1"


@pytest.fixture
def library(cluster, modules):
    return project_with_idle_venv(cluster, modules)


@pytest.fixture
def verdict(cluster, library):
    """What sbatch says of a script, having checked that it refuses it just if it fails."""
    def judge(text, is_sound, before=":"):
        text = text if text.startswith("#!") else f"#!/bin/bash\n{text}"
        script = cluster.write("job", text.replace("GOOD", f"{cluster.work}/.venv/bin/python") + "\n")
        really = cluster.run("bash", "-c", f"{before}; sbatch --wait {script}")
        said = cluster.run("bash", "-c", f"{before}; sbatch --test-only {' '.join(OPTIONS)} {script}")
        assert (really.code == 0, said.code) == (is_sound, 0 if is_sound else 78), said
        return said.stderr
    return judge


@pytest.mark.parametrize("option, line, is_sound", [
    ("ALL,PYTHON=GOOD", "srun", True),
    ("ALL,PYTHON=GOOD", "export PYTHON=python3; srun", False),
    ("ALL,PYTHON=GOOD", "unset PYTHON; srun", True),
    ("ALL", "export PYTHON=GOOD; srun --export=ALL,PYTHON=python3", True),
    ("ALL", "export PYTHON=python3; srun --export=ALL,PYTHON=GOOD", False),
    ("NONE", "export PYTHON=python3 SRUN_EXPORT_ENV=ALL; srun", False)])
def test_a_step_gets_the_variables_that_srun_gives_it(verdict, option, line, is_sound):
    assert "not checked" not in verdict(f"#SBATCH --export={option}\n{line} bash -c '$PYTHON x.py'", is_sound)


def test_the_export_of_srun_replaces_no_variable(cluster, library, verdict):
    own = {"PYTHONPATH": str(library)}
    assert cluster.srun(*OPTIONS, "--export=ALL,PYTHONPATH=/none", "python3", "x.py", env=own).code == 0
    line = f"PYTHONPATH=. srun --export=ALL,PYTHONPATH={library} python3 x.py"
    assert "does not replace PYTHONPATH" in verdict(line, False)


def test_our_variables_do_not_keep_out_those_that_a_step_exports(cluster, library):
    cluster.write("line", f"srun --export=ALL,PYTHONPATH={library},LD_LIBRARY_PATH=/own,$MORE "
                  "bash -c 'python3 x.py && echo $LD_LIBRARY_PATH $CUDA_HOME >seen'\n")
    for more, text in ("A='0,1'", 'eval "$(cat line)"'), ("A=0", ". ./line"):
        script = cluster.write("job.sh", f'#!/bin/bash\nrm -f seen; MORE="{more},CUDA_HOME=/cuda"\n{text}\n')
        job = cluster.submit("sbatch", *OPTIONS, script)
        assert job.state == "COMPLETED", job
        folders, home = (cluster.work / "seen").read_text().split()
        assert "/own" in folders.split(":") and home == "/cuda"


@pytest.mark.parametrize("line, why", [
    ("SLURM_WORKING_DIR=$PWD/code srun python3 y.py", "SLURM_WORKING_DIR"),
    ("srun --export=ALL,$(cat list) python3 x.py", "--export"),
    ("HOME=$PWD PATH='~/code':$PATH; python x.py", "`python`")])
def test_what_cannot_be_foreseen_is_not_checked(cluster, library, verdict, line, why):
    cluster.write("code/y.py", "")
    cluster.write("code/python", f'#!/bin/sh\nexec {cluster.work}/.venv/bin/python "$@"\n', 0o755)
    cluster.write("list", f"PYTHONPATH={library}\n")
    said = verdict(line, True)
    assert "not checked" in said and why in said, said


@pytest.mark.parametrize("before, text, is_sound", [
    ("cd link", "cd ..; GOOD x.py", True),
    ("cd link", "cd ../.venv; GOOD ../x.py", True),
    ("cd link", "GOOD $(dirname $PWD)/y.py", False),
    ("cd link", "GOOD $(dirname $(/bin/pwd))/y.py", True),
    (":", "#SBATCH -D link\ncd ..; GOOD y.py", True),
    (":", "#SBATCH -D link\ncd ..; GOOD x.py", False),
    ("cd deep", "#SBATCH -D ./\nGOOD $(dirname $PWD)/x.py", True)])
def test_the_shell_names_its_first_folder_as_bash_does(cluster, verdict, before, text, is_sound):
    assert cluster.run("bash", "-c", "mkdir -p deep/down; ln -s deep/down link; touch deep/y.py").code == 0
    assert "not checked" not in verdict(text, is_sound, before)


@pytest.mark.parametrize("text, is_sound", [
    ("#!/usr/bin/env bash -l\nGOOD x.py", False), ("#!/bin/bash -euo pipefail\nGOOD x.py", False),
    ("#!/usr/bin/env -S bash -e\nGOOD x.py", True), ("#!/bin/bash -eu \nGOOD x.py", True),
    ("[ ${ENVIRONMENT:-dev} = BATCH ] || exec python3 x.py; GOOD x.py", True),
    ("set -e; PATH=$PWD/.venv:$PATH; srun bin/python x.py", True)])
def test_the_program_is_the_one_that_slurm_starts(cluster, verdict, text, is_sound):
    verdict(text, is_sound)


def test_a_script_for_python_runs_with_nothing_beside_it(cluster, verdict):
    cluster.write("wanted.py", "import absent\n")
    verdict("#!GOOD\nimport wanted", True)
    assert "No module named 'x'" in verdict("#!GOOD\nimport x", False)


def test_srun_finds_a_script_in_the_working_folder(cluster, library):
    cluster.write("run.sh", "#!/bin/bash\npython3 x.py\n", 0o755)
    cluster.assert_not_submitted(cluster.srun(*OPTIONS, "run.sh"), "script.import")


@pytest.mark.parametrize("use, option", [
    ("set -u; echo $SLURM_CPUS_PER_TASK", "--cpus-per-task=1"), (": ${SLURM_ARRAY_TASK_ID:?}", "--array=0")])
def test_a_variable_that_needs_an_option(cluster, library, use, option):
    line = f"{use}; .venv/bin/python x.py"
    job = offer(cluster, wrap=line)
    assert job.code == 0 and "warning[batch.unset-variable]" in job.stderr and option in job.stderr, job
    assert cluster.submit("sbatch", f"--wrap={line}").state == "FAILED"
    assert cluster.run("sbatch", "--wait", option, f"--wrap={line}").code == 0
    for job in offer(cluster, option, wrap=line), offer(cluster, wrap=f"[ -e /done ] && {{ {use}; }}; true"):
        assert "warning" not in job.stderr, job


def test_the_srun_that_salloc_starts_has_options_of_its_own(cluster, library):
    cluster.write("code/y.py", "import wanted\n")
    step = "srun", "--chdir=code", f"--export=ALL,PYTHONPATH={library}", "python3", "y.py"
    job = cluster.run("salloc", *OPTIONS, *step)
    assert job.code == 0, job
