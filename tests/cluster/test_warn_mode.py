"""Under warn or off, whatever fails on our side, the job runs and one line says why."""

import json
import shutil
from contextlib import contextmanager

import pytest

from support import paths
from support.faults import dead_file_system, helper_replaced, needs_fuse
from support.jobs import STANDARD

CU121 = ("--torch-env=cu121", "--gres=gpu:1")


@pytest.fixture(autouse=True)
def site(modules):
    modules.standard()


def line(cluster, mode, more=""):
    cluster.plugstack("optional", f"config={paths.SITE_LUA} deadline=3 mode={mode} {more}")


@contextmanager
def fault(cluster, modules, mode, name):
    line(cluster, mode, "colour=blue" if name == "argument" else "")
    if name == "site.lua":
        cluster.site("mode = warn,")
    elif name == "modulefile":
        modules.cuda("12.1.1", body='LmodError("broken today")')
    elif name == "hanging module":
        modules.cuda("12.1.1", body="while os.time() > 0 do end")
    elif name == "hanging site.lua":
        paths.SITE_LUA.write_text('os.execute("sleep 600")')
    elif name == "pinned":
        cluster.site('profiles = { cu121 = { modules = { "cuda/99" } } }')
    if name.endswith("helper"):
        with helper_replaced(None if name == "no helper" else "kill -SEGV $$"):
            yield
    else:
        yield


CAUSES = {"no helper": "No such file", "crashing helper": "signal 11", "argument": "colour=blue",
          "site.lua": "site.lua:2", "modulefile": "broken today", "pinned": "cuda/99",
          "hanging module": "did not finish", "hanging site.lua": "did not finish"}


@pytest.mark.parametrize("mode", ["warn", "off"])
@pytest.mark.parametrize("name", CAUSES)
def test_the_job_runs_and_one_line_says_why(cluster, modules, mode, name):
    with fault(cluster, modules, mode, name):
        job = cluster.srun(*CU121, "-n2", "echo", "started")
    assert (job.code, job.stdout) == (0, "started\n" * 2), job
    usual = f"torch-env: cu121: loaded {' '.join(STANDARD)}"
    complaints = [text for text in job.stderr.splitlines() if text != usual]
    assert len(complaints) == 1 and CAUSES[name] in complaints[0], job


@pytest.mark.parametrize("name", ["no helper", "argument", "site.lua"])
def test_enforce_is_still_the_default_and_the_job_may_ask_for_it(cluster, modules, name):
    with fault(cluster, modules, "warn", name):
        assert cluster.sbatch("echo started", *CU121).stdout == "started\n"
        assert cluster.srun(*CU121, "--torch-check=enforce", "true").code == 70
    with fault(cluster, modules, "enforce", name):
        assert cluster.srun(*CU121, "true").code == 70


def test_a_wrong_argument_costs_no_modules_where_site_lua_only_warns(cluster):
    cluster.site('mode = "warn"')
    cluster.plugstack("optional", f"config={paths.SITE_LUA} dedline=5")
    assert cluster.srun(*CU121, "printenv", "CUDA_HOME").stdout == "/apps/cuda/12.1.1\n"


def test_a_mistyped_mode_refuses_nothing(cluster):
    line(cluster, "wran")
    job = cluster.srun(*CU121, "python3", "-c", "import absent")
    assert job.code == 1 and "mode=wran" in job.stderr, job


def test_site_lua_outranks_the_line_and_the_commands_follow_both(cluster):
    line(cluster, "warn")
    doomed = ("python3", "-c", "import absent")
    assert (cluster.srun(*CU121, *doomed).code, cluster.torch_env("check", *doomed).code) == (1, 0)
    cluster.site('mode = "enforce"')
    assert (cluster.srun(*CU121, *doomed).code, cluster.torch_env("check", *doomed).code) == (78, 78)


def test_a_warning_says_whether_enforce_would_refuse(cluster):
    line(cluster, "warn")
    said = "In enforce mode, this would refuse the job."
    assert said in cluster.srun(*CU121, "python3", "-c", "import absent").stderr
    harmless = cluster.srun(*CU121, "-c2", "true", env={"OMP_PROC_BIND": "close"})
    assert "warning[" in harmless.stderr and said not in harmless.stderr, harmless
    check = cluster.torch_env("check", "--json", "python3", "-c", "import absent")
    findings = json.loads(check.stdout)["findings"]
    assert [(each["id"], each["severity"]) for each in findings if each["would_refuse"]] == [
        ("script.import", "warning")]


def test_the_readmes_line_and_the_example_start_a_site_in_warn_mode(cluster):
    readme = (paths.SOURCE / "README.md").read_text()
    for text in (readme, (paths.PREFIX / "share/torch-env/etc/plugstack.conf").read_text()):
        arguments = text.split("torch_env.so")[1].splitlines()[0].split("'")[0]
        cluster.plugstack("optional", arguments)
        paths.SITE_LUA.unlink(missing_ok=True)
        assert cluster.srun(*CU121, "python3", "-c", "import absent").code == 1
        shutil.copy(paths.PREFIX / "share/torch-env/etc/site.lua", paths.SITE_LUA)
        job = cluster.srun("--torch-env=cu121", "sh", "-c", "echo started $SLURM_STEP_GPUS")
        assert job.stdout == "started\n", job


@needs_fuse
@pytest.mark.parametrize("tasks", [1, 2])
def test_a_hang_while_reading_torch_is_not_checked_and_the_job_gets_its_modules(cluster, tasks):
    cluster.plugstack("optional", f"config={paths.SITE_LUA} deadline=6")
    assert cluster.run("/usr/bin/python3", "-m", "venv", "--without-pip", "venv").code == 0
    packages = next(cluster.work.glob("venv/lib/*/site-packages"))
    with dead_file_system(packages / "torch"):
        job = cluster.srun(*CU121, f"-n{tasks}", "venv/bin/python", "-c",
                           "import os; print(os.getenv('CUDA_HOME'))")
    assert (job.code, job.stdout) == (0, "/apps/cuda/12.1.1\n" * tasks), job
    assert len(job.stderr.splitlines()) == 1 and "not checked" in job.stderr, job


def test_so_is_a_crash_before_the_modules_are_loaded(cluster):
    cluster.site(f'choose = function() os.execute("mkdir {cluster.work}/once && kill -BUS $PPID") end')
    job = cluster.srun(*CU121, "-n2", "printenv", "CUDA_HOME")
    assert (job.code, job.stdout) == (0, "/apps/cuda/12.1.1\n" * 2), job
    assert len(job.stderr.splitlines()) == 1 and "not checked" in job.stderr, job
