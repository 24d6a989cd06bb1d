"""Past each limit, the message names it."""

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
