"""When we, the site or the node fail, each job ends as the table in docs/reference/operating.md says."""

import os
import shutil
import subprocess

import pytest
from support import paths
from support.cluster import Job, wait_until
from support.faults import dead_file_system, helper_replaced, needs_fuse, unusable_tmp
from support.files import write
from support.jobs import (ENVIRONMENT_LINE, PRINT_ENVIRONMENT, STANDARD, environment_of, environments_of,
                          loaded)
from support.leftovers import processes_of_the_user

CU121 = ("--torch-env=cu121", "--gres=gpu:1")
SHORT_DEADLINE = f"config={paths.SITE_LUA} deadline=4"


@pytest.fixture(autouse=True)
def cuda(cluster, modules):
    cluster.plugstack("required")
    modules.gcc("11.3.0")
    modules.cudnn("8.9.7")
    yield modules.cuda("12.1.1")
    cluster.wait_for_idle()
    wait_until(lambda: not processes_of_the_user(), "the user's processes to end", 10)


def assert_no_modules(job, cause):
    assert (job.code, job.state, job.stdout) == (70, "FAILED", ""), job
    assert cause in job.stderr, job


def assert_ran_unchecked(job):
    assert loaded(environment_of(job)) == STANDARD
    assert job.stderr.count("not checked") == 1, job


BROKEN_HELPERS = {"missing": (None, "No such file"), "killed": ("kill -KILL $$", "killed by signal 9"),
                  "printing rubbish": ("head -c 99999 /dev/urandom; echo '{}'", "gave no answer")}


@pytest.mark.parametrize("fault", BROKEN_HELPERS)
def test_without_a_working_helper(cluster, fault):
    script, cause = BROKEN_HELPERS[fault]
    with helper_replaced(script):
        for job in (cluster.srun(*CU121, "-n2", "echo", "started"), cluster.sbatch("echo started", *CU121)):
            assert_no_modules(job, cause)
            assert job.stderr.count(f"the modules could not be set up: {paths.TORCH_ENV}") == 1
        assert cluster.srun(*CU121, "--torch-check=warn", "echo", "started").stdout == "started\n"
        untouched = cluster.srun("echo", "started")
        assert (untouched.stdout, untouched.stderr) == ("started\n", "")


def test_a_helper_that_dies_after_the_modules_leaves_the_job_to_run(cluster):
    cluster.site('master_addr = function() os.execute("kill -SEGV $PPID") end')
    assert_ran_unchecked(cluster.srun(*CU121, "--torch-dist", *PRINT_ENVIRONMENT))


def test_a_hanging_interpreter_is_not_checked(cluster):
    cluster.plugstack("required", SHORT_DEADLINE)
    write(paths.APPS / "lib/sitecustomize.py",
          "import sys, time\nif sys.orig_argv[1:] != ['x.py']:\n    time.sleep(600)\n")
    cluster.write("x.py", "import os\nos.execv('/usr/bin/env', ['env', '-0'])\n")
    assert_ran_unchecked(cluster.srun(*CU121, "python3", "x.py", env={"PYTHONPATH": paths.APPS / "lib"}))


@needs_fuse
def test_modules_on_a_dead_file_system_cannot_be_set_up(cluster):
    cluster.plugstack("required", SHORT_DEADLINE)
    with dead_file_system(paths.APPS / "dead") as dead:
        cluster.site(f'modulepath = {{ "{dead}" }}')
        assert_no_modules(cluster.srun(*CU121, "echo", "started"), "did not finish in time")


@needs_fuse
def test_a_dead_file_system_under_a_check_leaves_the_job_to_run(cluster):
    cluster.plugstack("required", SHORT_DEADLINE)
    with dead_file_system(paths.APPS / "dead") as dead:
        paths.SITE_LUA.write_text(f'return {{ topology = "{dead}/topology.xml" }}')
        assert_ran_unchecked(cluster.srun(*CU121, *PRINT_ENVIRONMENT))


def test_a_looping_site_lua_is_stopped_and_its_line_named(cluster):
    cluster.site("choose = function()\n while true do end\n end")
    assert_no_modules(cluster.srun(*CU121, "echo", "started"), f"{paths.SITE_LUA}:3: still running")


def test_a_site_lua_that_blocks_holds_up_neither_submission_nor_the_node(cluster):
    cluster.plugstack("required", f"config={paths.SITE_LUA} deadline=1")
    paths.SITE_LUA.write_text('os.execute("sleep 600")')
    job = cluster.srun(*CU121, "echo", "started")
    assert_no_modules(job, "did not finish in time")
    assert "not checked at submission" in job.stderr


@pytest.mark.parametrize("how", ["full", "read-only"])
def test_no_temporary_file_is_needed(cluster, how):
    with unusable_tmp(how):
        job = cluster.sbatch(f"module purge; srun -n2 {ENVIRONMENT_LINE}", *CU121, "-n2")
        assert [loaded(env) for env in environments_of(job)] == [STANDARD] * 2
        cluster.assert_refused(cluster.srun(*CU121, "python3", "-c", "import torch"), "torch")


@pytest.mark.parametrize("home", [None, "/no/such/home"])
def test_no_home_is_needed(cluster, home):
    assert loaded(environment_of(cluster.srun(*CU121, *PRINT_ENVIRONMENT, env={"HOME": home}))) == STANDARD


@pytest.mark.parametrize("client", [("sbatch", "--wrap=touch started"), ("srun", "touch", "started")])
def test_scancel_in_the_middle_of_the_prologue(cluster, cuda, client):
    cuda.append(f'if mode() == "load" and os.getenv("SLURMD_NODENAME") then '
                f'os.execute("echo $SLURM_JOB_ID >{cluster.work}/id; sleep 600") end')
    with subprocess.Popen([client[0], *CU121, *client[1:]], stdin=subprocess.DEVNULL, **cluster.as_user()):
        noted = cluster.work / "id"
        wait_until(lambda: noted.exists() and noted.read_text(), "the load to begin")
        cluster.run("scancel", noted.read_text().strip())
    assert cluster.final_state(int(noted.read_text()), timeout=60) == "CANCELLED"
    assert not (cluster.work / "started").exists()


def test_an_upgrade_while_a_job_runs(cluster, cuda):
    """As a package manager does it: each file is written beside the old one and renamed over it."""
    cuda.append(f'if mode() == "load" and os.getenv("SLURMD_NODENAME") then os.execute("cd {cluster.work}; '
                'touch loading; until [ -e upgraded ]; do sleep 0.1; done") end')
    script = cluster.write("job.sh", f"#!/bin/bash\n{ENVIRONMENT_LINE}\nsrun {ENVIRONMENT_LINE}\n")
    job_id = int(cluster.run("sbatch", "--parsable", "--output=out", "--error=err", *CU121, script).stdout)
    wait_until((cluster.work / "loading").exists, "the load to begin")
    for file in [file for file in paths.PREFIX.rglob("*") if file.is_file() and not file.is_symlink()]:
        os.replace(shutil.copy2(file, f"{file}.new"), file)
    (cluster.work / "upgraded").touch()

    assert cluster.final_state(job_id) == "COMPLETED"
    assert (cluster.work / "err").read_text() == f"torch-env: cu121: loaded {' '.join(STANDARD)}\n"
    ran = Job(0, (cluster.work / "out").read_text(), "")
    assert [loaded(env) for env in environments_of(ran)] == [STANDARD] * 2
