"""Looking at modules runs none of their commands. The job's own are loaded as by hand, once."""

import json

import pytest

from support import facts, paths, tripwires
from support.files import write
from support.jobs import PRINT_ENVIRONMENT, STANDARD, environment_of, loaded

CU121 = ("--torch-env=cu121", "--gres=gpu:1")
LOG = tripwires.LOG

# Every way for a modulefile to act. Each appends the word for itself to a file.
LUA = {"execute": 'execute{cmd="echo execute >>LOG", modeA={"all"}}',
       "print": 'print("echo print >>LOG;")',
       "os.execute": 'os.execute("echo os.execute >>LOG")',
       "subprocess": 'subprocess("echo subprocess >>LOG")',
       "capture": 'capture("echo capture >>LOG")',
       "io.open": 'local log = io.open("LOG", "a"); log:write("io.open\\n"); log:close()'}
TCL = {"puts": 'puts stdout "echo puts >>LOG;"',
       "system": 'system "echo system >>LOG"',
       "exec": "exec echo exec >>LOG",
       "open": "set log [open LOG a]; chan puts $log open; close $log"}


@pytest.fixture(params=["lua", "tcl", "environment-modules"])
def actions(request, cluster, modules):
    """The modulefile's lines, by name, for one syntax and module system."""
    if request.param != "lua":
        modules.syntax = "tcl"
    if request.param == "environment-modules":
        tripwires.use_environment_modules(cluster)
    lines = LUA if request.param == "lua" else TCL
    return {name: line.replace("LOG", str(LOG)) for name, line in lines.items()}


def logged():
    return sorted(LOG.read_text().split()) if LOG.exists() else []


def test_looking_runs_no_command_of_a_modulefile(cluster, modules, actions):
    modules.gcc("11.3.0")
    folder = f'lfs.mkdir("{LOG}.d")' if modules.syntax == "lua" else f"file mkdir {LOG}.d"
    modules.cuda("12.1.1", body="\n".join([*actions.values(), folder]))
    facts.collect(cluster)
    cluster.write("job.sh", "#!/bin/bash\nmodule purge\nmodule load cuda\npython3 -c 'import os'\n")
    with tripwires.unchanged(cluster):
        assert cluster.torch_env("resolve", "cu121").stdout.split() == ["gcc/11.3.0", "cuda/12.1.1"]
        assert cluster.torch_env("check", "--env", "cu121", "--skip=device,driver", "job.sh").code == 0
        assert cluster.run("sbatch", "--test-only", *CU121, "job.sh").code == 0
        assert "cu121" in cluster.torch_env("doctor").stdout


def test_the_job_gets_each_command_once_and_none_of_a_module_that_was_only_tried(cluster, modules, actions):
    modules.gcc("11.3.0", body="\n".join(actions.values()))
    # Its name promises what its library lacks.
    modules.gcc("12.2.0", glibcxx="3.4.28", body="\n".join(actions.values()))
    modules.cuda("12.1.1")
    job = cluster.srun(*CU121, "-n2", "printenv", "LOADEDMODULES")
    assert job.code == 0 and "gcc/11.3.0" in job.stdout, job
    assert logged() == sorted(actions)


@pytest.mark.parametrize("theirs", ["12.1.1", "11.8.0"], ids=["kept", "swapped"])
def test_no_unload_hook_runs_for_a_job_that_unloads_nothing(cluster, modules, actions, theirs):
    modules.standard()
    hook = "\n".join(actions.values())
    hook = (f'if mode() == "unload" then {hook} end' if modules.syntax == "lua"
            else f"if {{[module-info mode remove]}} {{\n{hook}\n}}")
    modules.cuda(theirs, body=hook)
    modules.add("scratch/1", hook)
    facts.collect(cluster)
    cluster.write("job.sh", "#!/bin/bash\npython3 -c 'import os'\n"
                            "echo $LOADEDMODULES:$TORCH_ENV_LENT >modules\n")
    job = cluster.shell(f"module load cuda/{theirs} scratch; sbatch --wait {' '.join(CU121)} job.sh")
    assert job.state == "COMPLETED", job
    assert {"cuda/12.1.1", "scratch/1"} <= set((cluster.work / "modules").read_text().strip().split(":"))
    assert logged() == []
    cluster.run("bash", "-c", "module load scratch; module unload scratch")
    assert len(logged()) >= 3, "the hook is real"


def test_variables_that_only_a_command_gives_reach_the_job_and_refuse_nothing(cluster, modules):
    modules.standard()
    cluster.write("lib/made_here.py", "")
    modules.cudnn("8.9.7", body=f'execute{{cmd="export PYTHONPATH={cluster.work}/lib", modeA={{"load"}}}}\n'
                                'setenv("ASKED", (subprocess("echo yes"):gsub("%s", "")))')
    facts.collect(cluster)
    line = "import made_here, os; print(os.environ['ASKED'])"
    job = cluster.sbatch(f'python3 -c "{line}"', *CU121)
    assert (job.code, job.stdout) == (0, "yes\n") and "warning" not in job.stderr, job
    check = cluster.torch_env("check", "--json", "--env=cu121", "--skip=device,driver", "python3", "-c", line)
    assert check.code == 0, check
    assert "script.import" in [gap["what"] for gap in json.loads(check.stdout)["not_checked"]]


def test_a_module_that_cannot_be_previewed_is_still_loaded(cluster, modules):
    modules.standard()
    modules.cuda("12.1.1", body='if not subprocess("echo yes"):find("yes") then LmodError("no") end')
    assert sorted(loaded(environment_of(cluster.srun(*CU121, *PRINT_ENVIRONMENT)))) == sorted(STANDARD)
    assert cluster.torch_env("check", "--env=cu121", "--skip=device,driver", "true").code == 0


def site_package(cluster, text):
    write(paths.APPS / "site/SitePackage.lua", f'local hook = require("Hook")\n{text}\n')
    cluster.env["LMOD_PACKAGE_PATH"] = str(paths.APPS / "site")


@pytest.mark.parametrize("run", ["capture", "subprocess", "os.execute", "io.popen"])
def test_a_sites_hooks_act_only_for_the_jobs_own_loads(cluster, modules, run):
    modules.standard()
    modules.add("scratch/1")
    facts.collect(cluster)
    cluster.write("job.sh", "#!/bin/bash\nmodule purge\npython3 -c 'import absent'\n")
    cluster.env.update(environment_of(cluster.run("bash", "-c", "module load cuda scratch; env -0")))
    site_package(cluster, "\n".join(
        f'hook.register("{when}", function(t) {run}("echo {when}-" .. t.modFullName .. " >>{LOG}") end)'
        for when in ("load", "unload")))
    assert cluster.torch_env("check", "--env=cu121", "--skip=device,driver", "job.sh").code == 78
    assert cluster.run("sbatch", "--test-only", *CU121, "job.sh").code in (0, 78)
    assert logged() == []
    assert cluster.sbatch("sleep 0.2", *CU121).code == 0
    assert logged() == ["load-cudnn/8.9.7", "load-gcc/11.3.0"]


def test_a_hook_that_admits_only_the_sites_modules(cluster, modules):
    modules.standard()
    site_package(cluster, 'hook.register("load", function(t)\n'
                          'if not t.fn:find("^/apps/") then LmodError("no") end end)')
    assert cluster.sbatch("printenv CUDA_HOME", *CU121).stdout == "/apps/cuda/12.1.1\n"


@pytest.mark.parametrize("who", ["modulefile", "hook"])
@pytest.mark.parametrize("start", ["/apps/for-", "/apps/for/"])
def test_modules_behind_a_path_that_a_command_gives(cluster, modules, who, start):
    modules.standard()
    (paths.APPS / "for").mkdir()
    modules.modulepath.rename(f"{start}found")
    line = f'prepend_path("MODULEPATH", "{start}" .. subprocess("echo found"):match("%w*"))'
    modules.add("StdEnv/1", line if who == "modulefile" else "")
    if who == "hook":
        site_package(cluster, 'hook.register("load", function(t)\n'
                              f'if t.modFullName == "StdEnv/1" then {line} end end)')
    cluster.site('base = { "StdEnv/1" }')
    assert cluster.srun(*CU121, "printenv", "CUDA_HOME").stdout == "/apps/cuda/12.1.1\n"
    assert cluster.torch_env("check", "--env=cu121", "--skip=device,driver", "true").code == 0


def test_a_module_that_sources_a_script_keeps_its_folder_after_a_purge(cluster, modules):
    modules.standard()
    script = write(paths.APPS / "vars.sh",
                   "export LD_LIBRARY_PATH=/apps/cuda/12.1.1/lib64:$LD_LIBRARY_PATH\n")
    write(modules.modulepath / "cuda/12.1.1.lua", f'source_sh("bash", "{script}")')
    job = cluster.sbatch("module purge; module load cuda; srun printenv LD_LIBRARY_PATH", *CU121)
    assert "/apps/cuda/12.1.1/lib64" in job.stdout, job


def test_the_job_gets_a_modules_shell_functions(cluster, modules):
    modules.standard()
    modules.cuda("12.1.1", body="""set_shell_function("cudainfo", 'echo "cuda $1"', "")""")
    job = cluster.sbatch("set -e; cudainfo here; module purge; bash -c true", *CU121)
    assert (job.code, job.stdout) == (0, "cuda here\n") and "BASH_FUNC" not in job.stderr, job


def test_a_scripts_module_is_followed_into_the_lines_that_it_executes(cluster, modules):
    modules.standard()
    cluster.write("lib/made_here.py", "")
    modules.add("mine/1", f'execute{{cmd="export PYTHONPATH={cluster.work}/lib", modeA={{"load"}}}}')
    facts.collect(cluster)
    for name, code in (("made_here", 0), ("absent", 78)):
        assert cluster.sbatch(f"module load mine\npython3 -c 'import {name}'", *CU121).code == code
