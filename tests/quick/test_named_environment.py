"""The option names a venv or a conda environment."""

import pytest

from support.cases import Case, cases
from support.environments import bare_venv
from support.files import write
from support.manual import check
from support.runners import break_torch, conda_like, older_toolkit, self_contained_torch
from support.nodes import Verdict

SHOW = "import os, sys, torch; print(sys.prefix, os.environ['TORCH_ENV_PROFILE'], os.getenv('OWN'))"


def run(host, name, *command, **options):
    return host.torch_env("run", f"--env={name}", "--", *(command or ("python", "-c", SHOW)), **options)


def with_conda(prefix, script=None):
    self_contained_torch(conda_like(prefix))
    if script:
        write(prefix / "etc/conda/activate.d/own.sh", script)
    return prefix


@pytest.mark.parametrize("name", ["~/Envs/LLM", "$HOME/Envs/LLM/", "../home/Envs/LLM/bin/activate"])
def test_a_venv_is_activated_and_gives_the_profile(host, modules, name):
    older_toolkit(modules)
    self_contained_torch(bare_venv(host.home / "Envs/LLM"))
    job = run(host, name)
    assert job.stdout == f"{host.home}/Envs/LLM cu121 None\n" and job.stderr.count("\n") <= 1, job


def test_it_replaces_the_active_venv_and_stays_ahead_of_a_modules_python(host, modules):
    self_contained_torch(bare_venv(host.work / ".venv"))
    bare_venv(host.work / "other")
    modules.add("python/3", prefix=host.work / "other")
    host.site('profiles = { cu121 = { modules = { "python/3" } } }')
    bare_venv(host.work / "active")
    job = host.shell(f'source active/bin/activate; torch-env run --env ./.venv -- python -c "{SHOW}"')
    assert job.stdout == f"{host.work}/.venv cu121 None\n", job


@pytest.mark.parametrize("file, text", [
    (".conda/environments.txt", "{}/LLM  \r\n"), (".condarc", "envs_dirs:\n  - $HOME/../far  # big disk\n"),
    (".condarc", "envs_dirs: [~/none, '{}']\n"), (".conda/condarc.d/disks.yml", "envs_path:\n- {}\n")])
def test_a_conda_environment_is_found_by_name(host, file, text):
    prefix = with_conda(host.root / "far/LLM")
    write(host.home / file, text.format(prefix.parent))
    assert run(host, "LLM", "python", "-c", "import torch").code == 0


def test_a_profile_outranks_an_environment_of_its_name(host):
    with_conda(host.home / ".conda/envs/cpu")
    assert run(host, "cpu", "sh", "-c", "echo $TORCH_ENV_PROFILE $CONDA_PREFIX").stdout == "cpu\n"


def test_activation_scripts_run_once_in_the_job_and_never_while_looking(host):
    log = host.work / "log"
    prefix = with_conda(host.home / ".conda/envs/llm", f"echo in >>{log}; export OWN=$CONDA_PREFIX\n")
    old = with_conda(host.home / ".conda/envs/old")
    write(old / "etc/conda/deactivate.d/own.sh", f"echo out of $CONDA_PREFIX >>{log}\n")
    active = {"CONDA_PREFIX": old, "CONDA_SHLVL": "1"}
    found = check(host, "--env=llm", "--", "python", "-c", SHOW, env=active)
    assert found.verdict == "pass" and "python" not in found.gaps and not log.exists(), found.job
    job = run(host, "llm", "torch-env", "run", "--env=llm", "--", "python", "-c", SHOW, env=active)
    assert job.stdout == f"{prefix} cu121 {prefix}\n", job
    assert log.read_text() == f"out of {old}\nin\n"


@pytest.mark.parametrize("script", ["etc/conda/activate.d/own.sh", "bin/activate"])
def test_a_script_that_may_mend_the_job_leaves_it_unchecked_until_it_has_run(host, script):
    prefix = host.work / "env"
    site = bare_venv(prefix) if script == "bin/activate" else conda_like(prefix)
    self_contained_torch(site)
    (site / "nvidia/all/lib").rename(prefix / "extra")
    command = ("--env=./env", "--", "python", "-c", "import torch")
    assert check(host, *command).serious == {"library.missing"}
    file = prefix / script
    write(file, (file.read_text() if file.exists() else "") + f"export LD_LIBRARY_PATH={prefix}/extra\n")
    found = check(host, *command)
    assert not found.serious and script in found.not_checked, found.job
    assert host.torch_env("run", *command).code == 0
    (prefix / "extra/libnvJitLink.so.12").unlink()
    assert "error[library.missing]" in host.torch_env("run", *command).stderr


def test_a_broken_torch_in_it_is_refused_through_a_scripts_own_option(host):
    site = bare_venv(host.home / "Env")
    self_contained_torch(site)
    break_torch(site)
    script = host.write("job", "#!/bin/bash\n#SBATCH --torch-env=~/Env\nset -e\npython -c 'import torch'\n")
    assert check(host, script).serious == {"library.missing"}


def test_the_fix_for_the_wrong_environment_is_to_name_another(host):
    bare_venv(host.work / "empty")
    self_contained_torch(bare_venv(host.work / ".venv"))
    found = check(host, "--env=./empty", "--", "python", "-c", "import torch")
    assert found.verdict == "fail" and found.fix == f"--torch-env={host.work}/.venv", found.job
    assert run(host, found.fix.split("=")[1]).code == 0


def test_a_script_that_only_tests_how_it_was_started_is_not_taken_for_edited(host):
    self_contained_torch(bare_venv(host.work / "env"))
    script = host.work / "env/bin/activate"
    write(script, '[ "${BASH_SOURCE[0]}" != "$0" ] || exit 1\n' + script.read_text())
    assert check(host, "--env=./env", "--", "python", "-c", "import absent").serious == {"script.import"}


def test_a_moved_venv_runs_where_it_is_now(host):
    self_contained_torch(bare_venv(host.work / "old"))
    with (host.work / "old/bin/activate").open("a") as script:
        script.write("export OWN=$VIRTUAL_ENV/data\n")
    new = (host.work / "old").rename(host.work / "new")
    job = run(host, "./new")
    assert job.stdout == f"{new} cu121 {new}/data\n" and f"{new}/bin/activate" in job.stderr, job


@pytest.mark.parametrize("name, fix, shows", [
    ("lmm", ".conda/envs/llm", "no profile 'lmm'"), ("gpu", "auto", ".conda/envs/llm"),
    ("cuu121", "cu121", "no profile"), ("~/envs/Visoin", "envs/Vision", "no environment at"),
    ("./", "auto", "no pyvenv.cfg"), ("twin", "envs/twin", "several"), ("gone", "auto", "environments.txt")])
def test_an_unknown_name_suggests_the_nearest(host, name, fix, shows):
    for folder in (".conda/envs/llm", ".conda/envs/twin", "miniforge3/envs/twin"):
        write(host.home / folder / "conda-meta/history", "")
    write(host.home / "envs/Vision/pyvenv.cfg", "")
    write(host.home / ".conda/environments.txt", f"{host.home}/gone\n")
    found = check(host, f"--env={name}", "true")
    assert found.serious == {"profile.unknown"} and found.fix.endswith(fix), found.job
    assert shows in found.job.stdout, found.job


def judge(host, moved=False, python="/usr/bin/python3", script=":"):
    self_contained_torch(bare_venv(host.work / ("old" if moved else "env")))
    if moved:
        (host.work / "old").rename(host.work / "env")
    (host.work / "env/bin/python").unlink()
    (host.work / "env/bin/python").symlink_to(python)
    with (host.work / "env/bin/activate").open("a") as file:
        file.write(f"export OWN=1\n{script}\n")
    return Verdict(host.torch_env("run", "--json", "--env=./env", "--", "python", "-c", "import torch"))


test_profile = cases(
    judge,
    Case("note profile.moved", {"moved": True}, shows="env/bin/activate"),
    Case("error profile.no-python", {"python": "/apps/gone/python3"}, shows="/apps/gone/python3"),
    Case("warning profile.activation", {"script": "exit 1"}, shows="env/bin/activate"),
)
