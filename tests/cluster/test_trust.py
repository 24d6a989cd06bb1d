"""The manual's trust boundaries: nothing runs as root for a user, and nothing is left behind."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import paths
from support.cluster import wait_until
from support.files import write
from support.jobs import PRINT_ENVIRONMENT, PYTHON, STANDARD, environment_of, loaded
from support.leftovers import files_of_the_user, own_tmp, processes_of_the_user

CU121 = ("--torch-env=cu121", "--gres=gpu:1")
ODD = "a b'\"\\$(touch made)`touch made`;\x1b[2J\n\udcff"


def credentials(status):
    return dict(re.findall(r"^(Uid|Gid|Groups|CapPrm|CapEff):\s*(.*?)\s*$", status, re.MULTILINE))


def copy_status(target):
    return (f'local out = io.open("{target}", "w") out:write(io.open("/proc/self/status"):read("*a")) '
            'out:close()')


@pytest.mark.parametrize("batch", [False, True])
def test_site_lua_modulefiles_and_python_have_the_ids_of_the_job(cluster, modules, batch):
    seen = {name: cluster.work / name for name in ("helper", "lmod", "python")}
    modules.gcc("11.3.0")
    modules.cuda("12.1.1", body=copy_status(seen["lmod"]))
    cluster.site(f"choose = function() {copy_status(seen['helper'])} end")
    write(paths.APPS / "lib/sitecustomize.py",
          f"import os\nif not os.path.exists({str(seen['python'])!r}):\n"
          f"    open({str(seen['python'])!r}, 'w').write(open('/proc/self/status').read())\n")
    command = (PYTHON, "-c", "print(open('/proc/self/status').read())")
    options = (*CU121, "--torch-check=warn")
    env = {"PYTHONPATH": paths.APPS / "lib", "PATH": f"/usr/bin:{cluster.env['PATH']}"}
    job = (cluster.sbatch(f"{command[0]} -c \"{command[2]}\"", *options, env=env) if batch
           else cluster.srun(*options, *command, env=env))

    of_the_job = credentials(job.stdout)
    assert of_the_job["Uid"].split() == of_the_job["Gid"].split() == [str(paths.UID)] * 4, job
    assert int(of_the_job["CapPrm"], 16) == 0
    for name, file in seen.items():
        assert credentials(file.read_text()) == of_the_job, name


def test_a_job_chooses_neither_the_helper_nor_the_configuration(cluster, modules):
    modules.standard()
    mark = cluster.work / "theirs-ran"
    cluster.write("bin/torch-env", f"#!/bin/sh\ntouch {mark}\n", 0o755)
    cluster.write("share/torch-env/lua/torch_env/profiles.lua", f"io.open('{mark}', 'w')")
    site = cluster.write("etc/torch-env/site.lua", f"io.open('{mark}', 'w')")
    hostile = {"PATH": f"{cluster.work}/bin:/usr/bin", "TORCH_ENV_CONFIG": site, "HWLOC_XMLFILE": site,
               "LUA_PATH_5_4": f"{cluster.work}/share/torch-env/lua/?.lua", "LUA_INIT_5_4": f"@{site}"}
    job = cluster.srun(*CU121, *PRINT_ENVIRONMENT, env=hostile)
    assert loaded(environment_of(job)) == STANDARD
    assert environment_of(job)["TORCH_ENV_CONFIG"] == str(paths.SITE_LUA)
    assert not mark.exists()


def test_the_jobs_environment_does_not_reach_the_helpers_own(cluster, modules):
    modules.standard()
    copy = cluster.work / "environ"
    cluster.site(f'choose = function() local out = io.open("{copy}", "w") '
                 'out:write("[", io.open("/proc/self/environ"):read("a"), "]") out:close() end')
    assert cluster.srun(*CU121, "true", env={"LD_PRELOAD": "libm.so.6"}).code == 0
    assert copy.read_text() == "[]"


@pytest.mark.parametrize("option", ["--torch-env", "--torch-check", "--torch-skip", "--torch-bind"])
def test_an_options_value_stays_text_on_the_node(cluster, modules, option):
    """The inherited form goes round the client's own check, as a REST client's request does."""
    modules.standard()
    inherited = "SLURM_SPANK__SLURM_SPANK_OPTION_torch_env_"
    values = {f"{inherited}torch_env": "cu121", inherited + option[2:].replace("-", "_"): ODD}
    cluster.plugstack(None)
    held = cluster.run("sbatch", "--parsable", "--hold", "--error=err", "--wrap=touch started", env=values)
    cluster.plugstack("required")
    cluster.run("scontrol", "release", held.stdout.strip())
    assert cluster.final_state(int(held.stdout)) == "FAILED"
    report = (cluster.work / "err").read_bytes().decode()
    assert "\\x1b[2j\\x0a\\xff" in report.lower() and "\x1b" not in report, report
    assert not (cluster.work / "made").exists() and not (cluster.work / "started").exists()
    cluster.wait_for_idle()


def test_odd_paths_and_values_stay_text(cluster, modules):
    modules.standard()
    folder = cluster.write(f"{ODD}/libcudart.so.11", "not a library").parent
    env = {"LD_LIBRARY_PATH": folder, "MODULEPATH": f"{modules.modulepath}", "ODD": ODD}
    script = 'printf %s "$ODD" | cmp - expected && printf %s "$LD_LIBRARY_PATH" | grep -qaF -f expected'
    cluster.write("expected", ODD.encode(errors="surrogateescape"))
    job = cluster.srun(*CU121, "sh", "-c", script, env=env, cwd=cluster.work)
    assert job.code == 0, job
    job = cluster.srun(*CU121, f"./{ODD}.py", env=env, cwd=folder)
    assert "torch-env: " in job.stderr
    assert not list(cluster.work.rglob("made"))


def test_an_odd_module_name_stays_text(cluster, modules):
    modules.gcc("11.3.0")
    name = "cuda/12.1$(touch${IFS}made)'\"`touch${IFS}made`"
    modules.cuda("12.1.1", name, prefix=None)
    cluster.srun(*CU121, "true")
    assert name in cluster.torch_env("list").stdout
    assert not (cluster.work / "made").exists()


@own_tmp()
def test_the_program_inherits_no_descriptor_child_or_signal_mask(cluster, modules):
    modules.gcc("11.3.0")
    start = f"sleep 600 >&- 2>&- & echo $! >{cluster.work}/daemon"
    modules.cuda("12.1.1", body=f'if mode() == "load" then os.execute("{start}") end')
    # The shell reads its own mask, since it blocks every signal while it starts a program.
    show = ("sh", "-c",
            "while read -r line; do case $line in SigBlk*|SigIgn*) echo $line; esac; done </proc/$$/status; "
            "ls /proc/$$/fd; grep -c memfd /proc/$$/maps; "
            "pgrep -l -P $$ sleep; pgrep -l -u $(id -u) 'torch|lua'; true")
    before = files_of_the_user()
    job = cluster.srun(*CU121, "-n2", "--label", *show)
    assert sorted(job.stdout.splitlines()) == sorted(cluster.srun("-n2", "--label",
                                                                  *show).stdout.splitlines())
    assert "loaded gcc/11.3.0 cuda/12.1.1" in job.stderr
    # What the module started is the job's, and has nothing of ours either.
    daemon = Path("/proc", (cluster.work / "daemon").read_text().strip())
    assert not any("memfd" in os.readlink(file) for file in (daemon / "fd").iterdir())
    os.kill(int(daemon.name), signal.SIGKILL)
    (cluster.work / "daemon").unlink()
    wait_until(lambda: not processes_of_the_user(), "the module's daemon to end")
    assert files_of_the_user() == before


def test_nothing_is_installed_setuid_or_writable_by_others(cluster):
    risky = subprocess.check_output(["find", paths.PREFIX, "-not", "-type", "l", "-perm", "/6022"], text=True)
    assert risky == ""
