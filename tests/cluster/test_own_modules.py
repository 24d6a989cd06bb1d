"""Looking runs nothing of the user's own, and the site's scripts write nothing. Jobs get all of it."""

import json
from pathlib import Path

import pytest

from support import facts, paths, tripwires
from support.files import call, write
from support.jobs import PRINT_ENVIRONMENT, STANDARD, environment_of, loaded
from support.manual import venv
from support.modules import ModuleTree
from support.nodes import PROFILES
from support.vendors import cann

CU121 = ("--torch-env=cu121", "--gres=gpu:1")
BAD = "python3 -c 'import absent'"
LOG = tripwires.LOG
OWN = "is your own code"
# A preview withholds every command and write, so only a hang shows that a file was evaluated.
HANG = {"lua": "while true do end", "tcl": "while 1 {}"}
TRIP = f"#!/bin/sh\necho $0 >>{LOG}\n"


@pytest.fixture(params=["lua", "tcl", "environment-modules"])
def mine(request, cluster, modules):
    """A tree in the user's home, first on MODULEPATH, in one syntax and under one module system."""
    if request.param != "lua":
        modules.syntax = "tcl"
    if request.param == "environment-modules":
        tripwires.use_environment_modules(cluster)
    tree = ModuleTree(paths.HOME / "apps", modules.syntax)
    cluster.env["MODULEPATH"] = f"{tree.modulepath}:{modules.modulepath}"
    return tree


def check(cluster, script, *options, prefix=()):
    """The exit code, and what was not checked."""
    file = cluster.write("job.sh", script if script.startswith("#!") else f"#!/bin/bash\n{script}\n")
    with tripwires.unchanged(cluster):
        job = cluster.run(*prefix, paths.TORCH_ENV, "check", "--json", "--skip=device,driver", *options,
                          "--", file)
    return job.code, " ".join(gap["reason"] for gap in json.loads(job.stdout)["not_checked"])


def assert_unchecked(outcome, why=OWN):
    assert outcome[0] == 0 and why in outcome[1], outcome


def load(cluster, names):
    cluster.env.update(environment_of(cluster.run("bash", "-c", f"module load {names}; env -0")))


def test_the_reading_stops_at_an_own_modulefile(cluster, modules, mine):
    mine.add("tools/1", HANG[mine.syntax])
    modules.add("bundle/1").command("load", "tools/1")
    for name in ("tools", "bundle"):
        assert_unchecked(check(cluster, f"module load {name}\n{BAD}"))


def test_an_own_module_that_is_only_loaded_costs_no_verdict(cluster, modules, mine):
    modules.standard()
    modules.add("other/1")
    tools, cuda = mine.add("tools/1"), mine.cuda("12.1.0")
    load(cluster, "tools other cuda/12.1.0")
    for module in (tools, cuda):
        module.append(HANG[mine.syntax])
    write(mine.modulepath / "tools/.version", f"#%Module\n{HANG['tcl']}\n")
    assert check(cluster, f"module unload other\n{BAD}", "--env=cu121")[0] == 78
    assert_unchecked(check(cluster, f"module purge\n{BAD}", "--env=cu121"))


def test_a_tree_that_is_all_the_users_serves_a_job_and_is_not_looked_into(cluster, mine):
    mine.standard()
    action = (f'os.execute("echo loaded >>{LOG}")' if mine.syntax == "lua"
              else f'system "echo loaded >>{LOG}"')
    mine.cuda("12.1.1", body=action)
    facts.collect(cluster)
    assert_unchecked(check(cluster, BAD, "--env=cu121"))
    assert OWN in cluster.torch_env("resolve", "cu121").stderr
    assert sorted(loaded(environment_of(cluster.srun(*CU121, *PRINT_ENVIRONMENT)))) == sorted(STANDARD)
    assert LOG.read_text() == "loaded\n"
    by_hand = cluster.torch_env("run", "--env=cu121", "--skip=device,driver", "--", "printenv", "CUDA_HOME")
    assert by_hand.stdout == f"{mine.root}/cuda/12.1.1\n", by_hand
    shell = cluster.run("bash", "-c", f"module use {paths.PREFIX}/share/torch-env/modulefiles/profiles\n"
                                      "module load torch-env/cu121; printenv CUDA_HOME")
    assert shell.stdout == by_hand.stdout, shell


def test_an_own_toolkit_outlives_a_jobs_purge(cluster, modules, mine):
    modules.standard()
    cuda = mine.cuda("12.1.0")
    load(cluster, "cuda/12.1.0")
    job = cluster.sbatch("module purge; printenv LD_LIBRARY_PATH", *CU121)
    assert f"{cuda.prefix}/lib64" in job.stdout, job


def test_an_own_modulerc(cluster, modules, mine):
    modules.standard()
    rc = cluster.write(str(paths.HOME / ".modulerc"), f"#%Module\n{HANG['tcl']}\n")
    assert_unchecked(check(cluster, f"module load cuda\n{BAD}"))
    cluster.site('base = { "gcc/11.3.0" }')
    assert f"{rc} {OWN}" in cluster.torch_env("list").stderr


def test_an_own_modulerc_of_plain_lines_is_data(cluster, modules, mine):
    modules.standard()
    modules.cuda("12.1.0")
    text = "#%Module\n# mine\nmodule-version cuda/12.1.0 default\nhide-version cuda/12.1.1\n"
    if "MODULES_CMD" in cluster.env:
        text = text.replace("hide-version", "module-hide")
    cluster.write(str(paths.HOME / ".modulerc"), text)
    if mine.syntax == "lua":
        cluster.write(str(paths.HOME / ".modulerc.lua"), '-- a\nmodule_version("cuda/12.1.0", "default")\n')
    assert check(cluster, f"module load cuda\n{BAD}")[0] == 78
    assert "cuda/12.1.0" in cluster.torch_env("resolve", "cu121").stdout


@pytest.mark.parametrize("file, variable", [
    (".modulerc.lua", ""), (".lmodrc.lua", ""), (".lmod.d/saved", ""),
    ("lmod/SitePackage.lua", "LMOD_PACKAGE_PATH"), ("lmod/lmod_config.lua", "LMOD_CONFIG_DIR")])
def test_an_own_file_of_lmods(cluster, modules, file, variable):
    modules.add("other/1", 'add_property("lmod", "sticky")')
    path = cluster.write(str(paths.HOME / file), f"os.getenv('HOME') {HANG['lua']}")
    cluster.env.update({variable: str(path.parent)} if variable else {})
    line = "module restore saved" if path.name == "saved" else "module load other"
    assert_unchecked(check(cluster, f"{line}\n{BAD}"), f"{path} {OWN}")


def test_an_own_lmodrc_of_tables_costs_no_verdict(cluster, modules):
    modules.add("other/1")
    cluster.write(str(paths.HOME / ".lmodrc.lua"), "propT = { mine = { validT = { yes = 1 } } }")
    assert check(cluster, f"module load other\n{BAD}")[0] == 78


def test_a_service_accounts_tree_is_the_sites(cluster, modules):
    modules.standard()
    call("chown", "-R", str(paths.UID + 1), modules.modulepath)
    assert check(cluster, f"module load cuda\n{BAD}", "--env=cu121")[0] == 78


def test_the_owner_of_a_tree_can_call_it_the_sites(cluster, mine):
    mine.add("tools/1")
    cluster.env["TORCH_ENV_SITE_ROOT"] = str(mine.root)
    assert check(cluster, f"module load tools\n{BAD}")[0] == 78


def test_an_own_module_command(cluster, modules):
    modules.standard()
    cluster.env["LMOD_CMD"] = str(cluster.write("lmod", f'{TRIP}exec {paths.LMOD} "$@"\n', 0o755))
    assert_unchecked(check(cluster, BAD, "--env=cu121"))
    assert cluster.srun(*CU121, "printenv", "CUDA_HOME").stdout == "/apps/cuda/12.1.1\n"
    load(cluster, "cuda")
    job = cluster.sbatch("module purge; printenv LD_LIBRARY_PATH", *CU121)
    assert "/apps/cuda/12.1.1/lib64" in job.stdout, job


@pytest.mark.parametrize("dropped", ["LUA_INIT", "TCL_LIBRARY"])
def test_a_wrapper_that_drops_the_guard(cluster, modules, dropped):
    modules.standard()
    modules.cuda("12.1.1", body=f'os.execute("echo loaded >>{LOG}")')
    theirs = modules.cuda("11.8.0")
    wrapper = write(paths.APPS / "lmod", f'#!/bin/sh\nunset {dropped}\nexec {paths.LMOD} "$@"\n', 0o755)
    cluster.site(f'module_command = "{wrapper}"')
    assert_unchecked(check(cluster, f"module load cuda\n{BAD}", "--env=cu121"), "drops LUA_INIT")
    assert cluster.srun(*CU121, "printenv", "CUDA_HOME").stdout == "/apps/cuda/12.1.1\n"
    assert LOG.read_text() == "loaded\n"

    load(cluster, "cuda/11.8.0")
    theirs.append(f'os.execute("echo unloaded >>{LOG}")')
    assert "/apps/cuda/12.1.1/lib64" in cluster.sbatch("printenv LD_LIBRARY_PATH", *CU121).stdout
    assert "unloaded" not in LOG.read_text()


@pytest.fixture
def login_file():
    file = Path("/etc/profile.d/site.sh")
    yield file
    file.unlink()


@pytest.fixture(params=["landlock", "old-kernel"])
def kernel(request):
    """A prefix for a command. An old kernel is one where landlock_create_ruleset gives ENOSYS."""
    if request.param == "landlock":
        return ()
    return ("python3", "-c", """
import ctypes, os, struct, sys
rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in (
    (0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 + 38), (6, 0, 0, 0x7fff0000))))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(rules)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])""")


def test_login_files_write_nothing_in_the_home(cluster, login_file, kernel):
    login_file.write_text(f"mkdir $HOME/made\necho login >>~/{LOG.name}\n")
    assert_unchecked(check(cluster, f"#!/bin/bash -l\n{BAD}\n", prefix=kernel), "only in the job")


def test_login_files_find_no_program_of_the_users(cluster, login_file, kernel):
    # It could write nothing, so the login file tells of it by a variable.
    cluster.write("bin/id", f"{TRIP}echo own\n", 0o755)
    cluster.write("bin/lib/found_here.py", "")
    cluster.env["PATH"] = f"{cluster.work}/bin:{cluster.env['PATH']}"
    cluster.env["PYTHONPATH"] = f"{cluster.work}/bin/lib"
    login_file.write_text(f'PATH={cluster.work}/bin:$PATH\n[ "$(id -u)" != own ] || unset PYTHONPATH\n'
                          "cat <<END >/dev/null\nhello\nEND\n")
    script = "#!/bin/bash -l\npython3 -c 'import {}'\n"
    assert check(cluster, script.format("absent"), prefix=kernel)[0] == 78
    assert check(cluster, script.format("found_here"), prefix=kernel)[0] == 0


def test_a_login_file_that_quietly_sources_the_users(cluster, login_file):
    own = cluster.write("mine.sh", "while :; do :; done\n")
    login_file.write_text(f". {own} >/dev/null 2>&1\n")
    assert_unchecked(check(cluster, f"#!/bin/bash -l\n{BAD}\n"), f"{own} {OWN}")


def test_a_profiles_script_acts_once_and_only_for_the_job(cluster):
    script = write(paths.APPS / "env.sh", f"echo sourced >>{LOG} && export READY=yes\n")
    cluster.site(f'profiles = {{ cpu = {{ source = {{ "{script}" }} }} }}')
    assert check(cluster, "true", "--env=cpu")[0] == 0
    assert cluster.srun("--torch-env=cpu", "printenv", "READY").stdout == "yes\n"
    assert LOG.read_text() == "sourced\n"


def test_an_own_set_env(cluster):
    cluster.site(PROFILES)
    home = cann(paths.HOME / "Ascend/ascend-toolkit/8.0.RC1", "8.0.RC1")
    write(home / "set_env.sh", f"echo sourced >>{LOG}\n" + (home / "set_env.sh").read_text())
    assert_unchecked(check(cluster, BAD, "--env=cann8.0.rc1"))
    job = cluster.torch_env("run", "--env=cann8.0.rc1", "--mode=warn", "--", "printenv", "ASCEND_HOME_PATH")
    assert (job.stdout, LOG.read_text()) == (f"{home}\n", "sourced\n"), job


def test_own_compilers_and_slurm_commands(cluster, modules):
    modules.standard()
    facts.collect(cluster)
    for name in ("cc", "g++", "nvcc", "sinfo", "scontrol"):
        cluster.write(f"bin/{name}", TRIP, 0o755)
    cluster.env.update(PATH=f"{cluster.work}/bin:{cluster.env['PATH']}", CC="env cc",
                       CUDA_HOME=str(cluster.work))
    outcome = check(cluster, "true", "--env=cu121", "--build")
    assert_unchecked(outcome, "nvcc is a script of your own")
    assert_unchecked(outcome, "cc is a script of your own")
    python, _ = venv(cluster)
    cluster.assert_not_submitted(cluster.sbatch(f"{python} -c 'import absent'", *CU121), "script.import")
    assert not LOG.exists()


def test_what_depends_on_own_code_is_not_stated_as_fact(cluster, modules):
    modules.standard()
    modules.cuda("12.1.1", body='LmodError("no licence")')
    cluster.write(str(paths.HOME / ".modulerc"), "#%Module\nputs stderr [clock seconds]\n")
    rows = json.loads(cluster.torch_env("doctor", "--json").stdout)["profiles"]
    assert [row["result"] for row in rows if row["profile"] == "cu121"] == ["not checked"]
    resolved = cluster.torch_env("resolve", "cu121")
    assert (resolved.code, resolved.stdout) == (70, "") and OWN in resolved.stderr
    report = json.loads(cluster.torch_env("check", "--json", "--env=cu121", "--build", "true").stdout)
    assert report["modules"] == [] and "build.settings" not in str(report["findings"])
