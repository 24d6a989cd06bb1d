"""Loading modules beside the user's own, with Lmod and with Environment Modules."""

import pytest
from support import paths
from support.jobs import (ENVIRONMENT_LINE, PRINT_ENVIRONMENT, STANDARD, environment_of, environments_of,
                          libraries, loaded)

CU121 = "--torch-env=cu121 --gres=gpu:1"
PINNED = 'profiles = { cu121 = { modules = { "gcc/11.3.0", "cuda/12.1.1", "cudnn/8.9.7" } } }'
SHARE = paths.PREFIX / "share/torch-env"


@pytest.fixture(params=["lmod", "environment-modules"])
def either_system(request, cluster, modules):
    """Runs the test under each module system."""
    if request.param == "environment-modules":
        modules.syntax = "tcl"
        cluster.env = {name: value for name, value in cluster.env.items()
                       if not name.startswith(("LMOD", "BASH_ENV", "BASH_FUNC"))}
        cluster.env["MODULES_CMD"] = str(paths.MODULECMD)
        cluster.env["BASH_FUNC_module%%"] = '() { eval "$("$MODULES_CMD" bash "$@")"; }'


@pytest.fixture(params=["by rule", "pinned"])
def either_profile(request, cluster):
    cluster.site(PINNED if request.param == "pinned" else "")


def job_after(cluster, lines):
    job = cluster.shell(f"set -e\n{lines}\nsrun {CU121} /usr/bin/env -0")
    return job, environment_of(job)


def test_a_script_is_lent_the_modules_and_its_steps_keep_them(cluster, modules, either_system):
    modules.standard()
    job = cluster.sbatch("module -t list >&2; echo $TORCH_ENV_LENT; srun printenv TORCH_ENV_LENT",
                         *CU121.split())
    assert job.stdout.splitlines() == [":".join(STANDARD)] * 2 and job.stderr.count("cuda/") == 1, job


def test_modules_of_the_users_that_suffice_stay(cluster, modules, either_system, either_profile):
    modules.standard()
    modules.gcc("13.2.0")
    modules.cuda("12.4.0")
    modules.cudnn("8.9.2")
    modules.add("fftw/3.3")
    job, env = job_after(cluster, "module load fftw/3.3 gcc/13.2.0 cuda/12.4.0 cudnn/8.9.2")
    assert loaded(env) == ["fftw/3.3", "gcc/13.2.0", "cuda/12.4.0", "cudnn/8.9.2"]
    assert job.stderr == ""


def test_a_cuda_and_cudnn_of_the_wrong_major_are_swapped_with_a_note(cluster, modules, either_system,
                                                                     either_profile):
    modules.standard()
    modules.cuda("11.8.0", "cudatoolkit/11.8")
    modules.cudnn("8.7.0", cuda="11.8")
    job, env = job_after(cluster, "module load cudatoolkit/11.8 cudnn/8.7.0")
    assert sorted(loaded(env)) == sorted(STANDARD)
    assert not any("11.8" in folder or "8.7.0" in folder for folder in libraries(env))
    assert "swapped your cudatoolkit/11.8 for cuda/12.1.1" in job.stderr
    assert "swapped your cudnn/8.7.0 for cudnn/8.9.7" in job.stderr
    assert job.stderr.count("\n") == 1


def test_an_old_compiler_is_upgraded(cluster, modules, either_system, either_profile):
    modules.standard()
    modules.gcc("9.5.0")
    job, env = job_after(cluster, "module load gcc/9.5.0")
    assert sorted(loaded(env)) == sorted(STANDARD)
    assert "swapped your gcc/9.5.0 for gcc/11.3.0" in job.stderr


def test_a_newer_compiler_is_not_downgraded_even_if_it_lacks_the_library(cluster, modules):
    modules.standard()
    modules.add("gcc/14.1.0")
    _, env = job_after(cluster, "module load gcc/14.1.0")
    assert "gcc/14.1.0" in loaded(env)
    assert libraries(env)[0] == "/apps/gcc/11.3.0/lib64"


def test_no_module_of_the_users_is_left_inactive(cluster, modules, either_profile):
    modules.standard()
    modules.add("openmpi/4.1", under=modules.gcc("9.5.0"))
    job, env = job_after(cluster, "module load gcc/9.5.0 openmpi/4.1")
    assert loaded(env) == ["gcc/9.5.0", "openmpi/4.1", "cuda/12.1.1", "cudnn/8.9.7"]
    assert libraries(env)[0] == "/apps/gcc/11.3.0/lib64"
    assert "gcc/11.3.0 would displace your openmpi/4.1, so only its libraries are used" in job.stderr


@pytest.mark.parametrize("auto_swap", ["yes", "no"])
def test_another_compiler_family_stays(cluster, modules, either_profile, auto_swap):
    modules.gcc("11.3.0", family="compiler")
    modules.cuda("12.1.1")
    modules.cudnn("8.9.7")
    modules.add("intel/2023", family="compiler")
    _, env = job_after(cluster, f"export LMOD_AUTO_SWAP={auto_swap}; module load intel/2023")
    assert loaded(env) == ["intel/2023", "cuda/12.1.1", "cudnn/8.9.7"]
    assert "/apps/gcc/11.3.0/lib64" in libraries(env)


@pytest.mark.parametrize("loaded_before", ["", "cuda/12.1.1 gcc/11.3.0"])
def test_the_profile_survives_module_purge(cluster, modules, either_system, loaded_before):
    modules.standard()
    modules.add("mine/1", env={"MINE": "1"})
    cluster.write("job.sh", f"#!/bin/bash\nset -e\nmodule purge\n{ENVIRONMENT_LINE}\nmodule purge\n"
                            f"{ENVIRONMENT_LINE}\nsrun {ENVIRONMENT_LINE}\n")
    job = cluster.shell(f"module load mine/1 {loaded_before}; sbatch --output=out --error=err {CU121} job.sh")
    assert job.state == "COMPLETED", (cluster.work / "err").read_text()
    job.stdout = (cluster.work / "out").read_text()
    once, twice, step = environments_of(job)
    for env in (once, twice, step):
        assert sorted(libraries(env)) == ["/apps/cuda/12.1.1/lib64", "/apps/cudnn/8.9.7/lib",
                                          "/apps/gcc/11.3.0/lib64"]
        assert "/apps/cuda/12.1.1/bin" in env["PATH"].split(":") and "MINE" not in env
    assert once.get("CUDA_HOME") == (None if loaded_before else "/apps/cuda/12.1.1")
    assert not once.get("LOADEDMODULES") and loaded(step) == loaded(once) and "cudnn/8.9.7" in loaded(step)


def test_after_a_purge_the_scripts_own_loads_succeed_and_win(cluster, modules, either_system):
    conflict = 'conflict("{}")' if modules.syntax == "lua" else "conflict {}"
    modules.gcc("11.3.0", family="compiler")
    modules.cuda("12.1.1", body=conflict.format("cuda"))
    modules.cuda("12.4.0", body=conflict.format("cuda"))
    modules.add("intel/2023", family="compiler", body=conflict.format("gcc"))
    job = cluster.sbatch(f"set -e\nmodule purge\nmodule load intel/2023 cuda/12.4.0\n{ENVIRONMENT_LINE}\n"
                         f"srun {ENVIRONMENT_LINE}", *CU121.split(),
                         env={"LMOD_AUTO_SWAP": "no", "LMOD_DISABLE_SAME_NAME_AUTOSWAP": "yes"})
    for env in environments_of(job):
        assert env["LOADEDMODULES"] == "intel/2023:cuda/12.4.0"
        assert [folder for folder in libraries(env) if "cuda" in folder][0] == "/apps/cuda/12.4.0/lib64"
        assert "/apps/gcc/11.3.0/lib64" in libraries(env)


def test_modules_load_once_per_node_and_step_as_the_user(cluster, modules, either_profile):
    modules.gcc("11.3.0")
    modules.cudnn("8.9.7")
    note = f"echo $(hostname) $(grep -E '^(Uid|Gid)' /proc/self/status) >>{cluster.work}/loads"
    modules.cuda("12.1.1", body=f'if mode() == "load" then os.execute([[{note}]]) end')
    job = cluster.srun(*CU121.split(), "-N2", "-n4", "printenv", "CUDA_HOME")
    assert job.stdout == "/apps/cuda/12.1.1\n" * 4, job
    ids = f"{paths.UID} " * 4
    assert sorted((cluster.work / "loads").read_text().splitlines()) == [
        f"{node} Uid: {ids}Gid: {ids}".strip() for node in paths.NODE_NAMES]
    assert job.stderr.count("\n") == 1


def test_the_users_values_stay_text_and_whole(cluster, modules):
    modules.standard()
    odd = "/a b\ntouch made\n$(touch made)'\"\\"
    env = environment_of(cluster.srun(*CU121.split(), *PRINT_ENVIRONMENT, env={"CPATH": odd, "a.b": "c"}))
    assert env["CPATH"].endswith(f":{odd}") and env["a.b"] == "c"
    assert not (cluster.work / "made").exists()
    job = cluster.shell(f"CPATH=$'/\\xff\\xfe' srun {CU121} printenv CPATH | tail -c 4 | od -An -tx1")
    assert job.stdout.split() == ["2f", "ff", "fe", "0a"]


def test_what_a_modulefile_prints_or_executes_stays_off_standard_output(cluster, modules):
    modules.gcc("11.3.0")
    modules.cuda("12.1.1", body='execute { cmd = "echo hello; export FROM_SHELL=1", modeA = { "load" } }')
    assert cluster.srun(*CU121.split(), "printenv", "FROM_SHELL").stdout == "1\n"


def test_the_users_value_of_a_profiles_variable_stays(cluster):
    cluster.site('profiles = { cpu = { env = { A = "site", B = 2 } } }')
    job = cluster.srun("--torch-env=cpu", "printenv", "A", "B", env={"A": "mine"})
    assert job.stdout == "mine\n2\n"


def test_the_site_names_the_module_command_and_path(cluster, modules):
    modules.syntax = "tcl"
    modules.standard()
    cluster.modulepath(paths.APPS / "elsewhere")
    cluster.site(f'module_command = "{paths.MODULECMD}", modulepath = {{ "{modules.modulepath}" }}')
    env = environment_of(cluster.srun(*CU121.split(), *PRINT_ENVIRONMENT))
    assert loaded(env) == STANDARD and "_ModuleTable001_" not in env


def test_a_login_shell_gets_the_same_modules(cluster, modules, either_system):
    modules.standard()
    modules.cuda("11.8.0")
    job = cluster.run("bash", "-c", f"set -e; module use {SHARE}/modulefiles/profiles\n"
                                    f"module load cuda/11.8.0; module load torch-env/cu121\n"
                                    f"{ENVIRONMENT_LINE}; module unload torch-env; {ENVIRONMENT_LINE}")
    with_profile, after = environments_of(job)
    assert sorted(loaded(with_profile)) == sorted([*STANDARD, "torch-env/cu121"])
    assert not {"gcc/11.3.0", "cudnn/8.9.7", "torch-env/cu121"} & set(loaded(after))
    job = cluster.run("bash", "-c", f"module use {SHARE}/modulefiles/profiles; module load torch-env/cu130")
    assert job.code != 0 and "profile.no-toolkit" in job.stderr


def test_the_example_modulefiles_make_a_working_site(cluster, modules):
    modules.gcc("11.3.0")
    modules.cuda("12.1.1")
    modules.cudnn("8.9.7", "cudnn/8.9.7_cuda12")
    cluster.modulepath(SHARE / "modulefiles/examples")
    env = environment_of(cluster.srun(*CU121.split(), *PRINT_ENVIRONMENT))
    assert loaded(env) == ["gcc/11.3.0", "cuda/12.1.1", "cudnn/8.9.7_cuda12"]
    job = cluster.torch_env("run", "--env=cann8.0.rc1", "--mode=off", "--", "printenv", "ASCEND_OPP_PATH")
    assert job.stdout == "/usr/local/Ascend/ascend-toolkit/8.0.RC1/opp\n"


def test_a_job_can_restore_a_collection_that_was_saved_without_us(cluster, modules):
    modules.standard()
    modules.add("other/1")
    assert cluster.shell("module load other; module save mine").code == 0
    job = cluster.sbatch("module restore mine; printenv LOADEDMODULES", "--torch-env=cu121", "--gres=gpu:1")
    assert "other/1" in job.stdout and "rebuild" not in job.stderr, job
