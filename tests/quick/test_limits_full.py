"""Past each limit, the message names it."""

import signal

import pytest

from support.files import write
from support.manual import check, venv

TABLE = "TABLE = [" + "1," * 40000 + "]\n"


@pytest.mark.parametrize("module, limit, is_refused", [
    (TABLE, "30,000 lines and commas", True), ("import sys\n" + TABLE, "30,000 lines and commas", False),
    ("#" * 2100000, "larger than 2 MB", False)], ids=["data", "data-and-code", "size"])
def test_a_module_of_the_users(host, module, limit, is_refused):
    python, _ = venv(host)
    host.write("table.py", module)
    found = check(host, python, "-c", "from table import TABLE\nimport absent")
    assert limit in found.not_checked and bool(found.serious) == is_refused, found.job


def test_a_job_script(host):
    host.write("job.sh", "#!/bin/bash\n" + "#" * (4 << 20))
    assert "longer than 4 MB" in check(host, "job.sh").not_checked


def test_the_depth_of_a_module(host, modules):
    modules.add("a/b/c/d/cuda/12.1.1")
    assert "at most 4 levels" in host.torch_env("resolve", "cu121").stderr


def test_the_modulefiles_of_a_search(host, modules):
    first = modules.add("cuda/1.0").file
    for number in range(100001):
        first.with_name(f"1.{number}.0.lua").touch()
    assert "more than 100000 modulefiles" in check(host, "--env=cu121", "--", "bash", "-c", "$x").not_checked


def test_the_lines_that_load_modules(host, modules):
    modules.add("tool/1")
    host.write("job.sh", "#!/bin/bash\n" + "".join(f"export N={n}; module load tool\n" for n in range(202))
               + "python3 -c pass\n")
    assert "more than 200 `module` lines" in check(host, "job.sh").not_checked


def test_too_many_different_modules_are_seen_before_any_is_loaded(host, modules):
    host.write("job.sh", "#!/bin/bash\n" + "".join(f"echo; module load tool/{n}\n" for n in range(201))
               + "python3 -c pass\n")
    assert "job.sh:2: the script runs more than 200" in check(host, "job.sh").not_checked


@pytest.mark.parametrize("names, runs", [("a b c", 1), ("a b a/2", 4)])
def test_loads_that_only_add_modules_are_asked_as_one(host, modules, names, runs):
    for name in ("a/1", "a/2", "b/1", "c/1"):
        modules.add(name)
    lines = "".join(f"module load {name if '/' in name else name + '/1'}\n" for name in names.split())
    host.write("job.sh", f"#!/bin/bash\n{lines}python3 -c 'import absent'\n")
    job = host.run("strace", "-f", "-e", "trace=execve", "torch-env", "check", "job.sh")
    assert job.code == 78 and job.stderr.count('"bash", "load"') == runs, job


@pytest.mark.parametrize("variable", ["LD_LIBRARY_PATH", "PYTHONPATH"])
def test_the_entries_of_a_path(host, variable):
    python, _ = venv(host)
    found = check(host, python, "-c", "pass", env={variable: ":".join(f"/{n}" for n in range(10001))})
    assert f"{variable} has more than 10000 entries" in found.not_checked, found.job


def test_what_the_modules_showed_is_still_said_past_that_limit(host, modules):
    modules.cuda("12.2.0")
    found = check(host, "--env=cu121", "true", env={"PYTHONPATH": ":".join(f"/{n}" for n in range(10001))})
    assert "more than 10000 entries" in found.not_checked and "module.nearest" in found.said, found.job


def test_an_activation_waits_10_seconds_for_us_at_most(host):
    # A pipe that is full, and never read, stands in for a dead file system.
    host.write("stuck.py", "import os, subprocess\n_, pipe = os.pipe()\nos.write(pipe, bytes(1 << 16))\n"
               "print(subprocess.call(['torch-env', 'activated'], stdout=pipe, timeout=30))\n")
    job = host.run("python3", "stuck.py", env={"_TORCH_ENV_LIBS_ACTIVE": "/lib"})
    assert job.stdout == f"{-signal.SIGALRM}\n", job


def test_the_packages_of_a_python(host):
    python, site = venv(host)
    for number in range(20001):
        (site / f"p{number}-1.0.dist-info").mkdir()
    assert "more than 20000 packages" in check(host, python, "-c", "pass").not_checked


def test_the_files_of_a_wheelhouse(host):
    first = write(host.work / "house/0", "")
    for number in range(1, 200001):
        first.with_name(str(number)).symlink_to("0")
    job = host.torch_env("wheels", "--env=cpu", "house")
    assert "more than 200000 files" in job.stdout + job.stderr, job


@pytest.mark.parametrize("catch", ["pcall(spin)", "xpcall(spin, spin)",
                                   "coroutine.resume(coroutine.create(spin))"])
def test_site_lua_cannot_catch_the_end_of_its_time(host, catch):
    write(host.site_lua, f"local function spin() while true do end end\nwhile true do {catch} end")
    job = host.torch_env("list")
    assert job.code == 70 and f"{host.site_lua}:1: still running after 5 seconds" in job.stderr, job
