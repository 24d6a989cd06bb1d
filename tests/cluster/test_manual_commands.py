"""The manual's pages on commands, jobs, binding and node health."""

import shlex

import pytest

from support.manual import CPU, CU121, GPU, printed, venv
from support import facts, paths
from support.cluster import admin
from support.files import symlink, write
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.jobs import ENVIRONMENT_LINE, PRINT_ENVIRONMENT, PYTHON, environment_of, environments_of
from support.nodes import PROFILES, stand_in_torch
from support.vendors import unclaimed_a100

MASK = ("/usr/bin/perl", "-e", 'open S, "/proc/self/status"; print "$ENV{SLURM_PROCID}=$1\\n" '
        'if join("", <S>) =~ /Cpus_allowed_list:\\s*(\\S+)/')
TWO_TASKS = ("-N1", "-n2", "--gres=gpu:2")
NVIDIA = ("--torch-env=nvidia", "--torch-skip=library")
SLURMS, OURS = ["0=0", "1=1"], ["0=1", "1=0"]
DOOMED = (PYTHON, "-c", "import absent_package")


def masks(job):
    assert job.code == 0, job
    return sorted(job.stdout.split())


@pytest.mark.parametrize("option", ["--torch-check=warn", "--torch-check=off", "--torch-skip=script"])
def test_a_step_inherits_the_way_round(cluster, option):
    job = cluster.sbatch(f"#SBATCH {CPU} {option}\nsrun {shlex.join(DOOMED)}")
    assert job.code == 1 and "ModuleNotFoundError" in job.stderr, job


def test_a_step_inherits_bind_off(cluster):
    cluster.site(PROFILES)
    job = cluster.sbatch(f"srun {shlex.join(MASK)}", *TWO_TASKS, *NVIDIA, "--torch-bind=off")
    assert masks(job) == SLURMS


def test_check_off_still_binds(cluster):
    cluster.site(PROFILES)
    assert masks(cluster.srun(*TWO_TASKS, *NVIDIA, "--torch-check=off", *MASK)) == OURS


@pytest.mark.parametrize("hint", ["nomultithread", "memory_bound"])
def test_a_hint_keeps_slurms_binding(cluster, hint):
    cluster.site(PROFILES)
    plain = masks(cluster.srun(*TWO_TASKS, f"--hint={hint}", *MASK))
    assert masks(cluster.srun(*TWO_TASKS, *NVIDIA, f"--hint={hint}", *MASK)) == plain


def test_a_hint_on_an_sbatch_line_keeps_slurms_binding(cluster):
    cluster.site(PROFILES)
    script = f"#SBATCH --hint=nomultithread\nsrun {shlex.join(MASK)}"
    assert masks(cluster.sbatch(script, *TWO_TASKS, *NVIDIA)) == masks(cluster.sbatch(script, *TWO_TASKS))


def test_run_dist_describes_each_rank(cluster):
    job = cluster.srun("-N2", paths.TORCH_ENV, "run", "--env=cpu", "--dist", *shlex.split(ENVIRONMENT_LINE))
    assert sorted((task["RANK"], task["MASTER_ADDR"]) for task in environments_of(job)) == [
        ("0", "node1"), ("1", "node1")]


@pytest.mark.parametrize("zero", ["--gres=none", "--gres=gpu:0"])
def test_run_must_be_told_that_a_step_wants_no_gpu(cluster, modules, zero):
    modules.standard()
    gpus = two_gpus()
    for gpu in gpus:
        gpu.mode = 0o600
    cluster.hardware(Machine([NvidiaDriver(), *gpus]))
    assert cluster.srun(zero, CU121, "true").code == 0
    run = (zero, paths.TORCH_ENV, "run", "--env=cu121")
    assert (cluster.srun(*run, "true").code, cluster.srun(*run, "--skip=device", "true").code) == (78, 0)


def test_the_verdict_for_a_partition_has_the_same_keys(cluster, modules):
    modules.standard()
    facts.collect(cluster)
    report = printed(cluster.torch_env("check", "--json", "--env=cpu", "--partition=gpu", "true"))
    assert {"schema", "verdict", "profile", "modules", "findings", "not_checked"} <= set(report)


@pytest.mark.parametrize("where", [(), ("--partition=gpu",)])
@pytest.mark.parametrize("line", ["--torch-check=warn", "--torch-skip=script"])
def test_check_reads_the_sbatch_lines(cluster, line, where):
    facts.collect(cluster)
    python, _ = venv(cluster)
    script = cluster.write("j.sh", f"#!/bin/bash\n#SBATCH {CPU} {line}\n{python} -c 'import absent'\n")
    assert cluster.run("sbatch", "--test-only", script).code == 0
    job = cluster.torch_env("check", *where, "--", script)
    assert job.code == 0, job


def test_check_inside_a_job_is_the_same_as_outside(cluster):
    script = cluster.write("j.sh", f"#!/bin/bash\n{shlex.join(DOOMED)}\n")
    assert cluster.sbatch(f"torch-env check -- {script}").code == 78


def test_a_job_knows_the_plugins_site_lua(cluster):
    found = environment_of(cluster.srun(CPU, *PRINT_ENVIRONMENT))
    assert found.get("TORCH_ENV_CONFIG") == str(paths.SITE_LUA)


def test_a_nested_salloc_inherits_no_option(cluster):
    job = cluster.sbatch(f"salloc -Q -w node2 srun {shlex.join(DOOMED)}", "-w", "node1", CPU)
    assert job.code == 1 and "cannot start" not in job.stderr, job


def test_a_nested_sbatch_with_a_profile_recomputes_the_rank(cluster):
    inner = cluster.write("inner.sh", '#!/bin/sh\necho "${RANK-none}"\n')
    job = cluster.srun("-w", "node1", CPU, "--torch-dist", "sbatch", "-w", "node2", CPU, "-o", "out", inner)
    cluster.final_state(job.id + 1)
    assert (cluster.work / "out").read_text().splitlines()[-1] == "none"


def test_force_purge_leaves_the_profile(cluster, modules):
    modules.standard()
    job = cluster.sbatch('module --force purge; echo "[$LOADEDMODULES]$CUDA_HOME"', CU121, GPU)
    assert job.stdout == "[]/apps/cuda/12.1.1\n", job


def test_the_login_module_can_be_linked_under_another_name(cluster, modules):
    modules.gcc("11.3.0")
    modules.cuda("11.7.0")
    shipped = paths.PREFIX / "share/torch-env/modulefiles/profiles/torch-env/cu121.lua"
    symlink(modules.modulepath / "torch-env/cu117.lua", shipped)
    job = cluster.shell("module load torch-env/cu117 && echo $LOADEDMODULES")
    assert "cuda/11.7.0" in job.stdout, job


def test_a_notebook_server_is_only_warned(cluster, modules):
    modules.standard()
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0+cpu")
    server = cluster.write("env/bin/jupyter-lab", f"#!{python}\nimport torch\n", 0o755)
    job = cluster.srun(CU121, GPU, server)
    assert job.code == 0 and "warning[torch.cpu-only]" in job.stderr, job


def test_an_interactive_shell_gets_no_thread_count(cluster):
    job = cluster.srun(CPU, "-c2", "--pty", "bash", input='echo "<${OMP_NUM_THREADS-none}>"; exit\n')
    assert "<none>" in job.stdout, job


def test_a_job_that_may_not_be_requeued_is_cancelled(cluster):
    cluster.hardware(Machine([unclaimed_a100()]), "node1")
    cluster.slurm_conf(f"Prolog={paths.PREFIX}/share/torch-env/etc/node-health")
    assert cluster.sbatch("true", "--no-requeue", "-w", "node1").state == "CANCELLED"


def test_queued_jobs_start_without_modules_once_the_plugin_is_removed(cluster, modules):
    modules.standard()
    number = cluster.run("sbatch", "--parsable", "--hold", CU121, GPU, "-o", "out",
                         '--wrap=srun echo "[$LOADEDMODULES]"').stdout.strip()
    cluster.plugstack(None)
    admin("scontrol", "release", number)
    assert cluster.final_state(int(number)) == "COMPLETED"
    assert (cluster.work / "out").read_text().endswith("[]\n")


def test_in_warn_mode_a_wrong_plugstack_argument_stops_no_job(cluster):
    cluster.site('mode = "warn"')
    cluster.plugstack("optional", f"config={paths.SITE_LUA} deadline=3m")
    job = cluster.srun(CPU, "true")
    assert job.code == 0, job


def test_the_prefixes_site_lua_comes_before_that_in_etc(cluster):
    cluster.plugstack("optional", "")
    own = write(paths.PREFIX / "etc/torch-env/site.lua", 'return { profiles = { mine = { cpu = true } } }')
    try:
        assert cluster.srun("--torch-env=mine", "true").code == 0
        assert "mine" in cluster.torch_env("list").stdout
    finally:
        own.unlink()
