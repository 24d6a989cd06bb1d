"""Jobs that are not one plain command: heterogeneous, --multi-prog, --pty and arrays."""

import shlex

import pytest
from support import paths, sites
from support.hardware import Machine, NvidiaDriver
from support.jobs import ENVIRONMENT_LINE, STANDARD, environments_of, loaded
from support.manual import venv
from support.tiny_torch import global_deps, tiny_torch

CU121 = ("--torch-env=cu121", "--gres=gpu:1")
SHOW = shlex.split(ENVIRONMENT_LINE)


@pytest.fixture(autouse=True)
def site(cluster, modules):
    cluster.plugstack("required")
    cluster.slurm_conf("SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1")
    modules.standard()


def test_a_heterogeneous_job_has_one_profile_and_may_have_a_component_without_gpus(cluster):
    job = cluster.srun(*CU121, "--torch-dist", "-w", "node1", *SHOW, ":", "-w", "node2", *SHOW)
    ranks = sorted(environments_of(job), key=lambda env: env["RANK"])
    assert [loaded(env) for env in ranks] == [STANDARD] * 2
    assert [(env["RANK"], env["WORLD_SIZE"], env["MASTER_ADDR"]) for env in ranks] == [("0", "2", "node1"),
                                                                                       ("1", "2", "node1")]
    assert ranks[0]["MASTER_PORT"] == ranks[1]["MASTER_PORT"]


@pytest.mark.parametrize("broken", ["node1", "node2"])
def test_a_refused_component_ends_the_whole_step(cluster, broken):
    cluster.hardware(Machine([NvidiaDriver()]), broken)
    job = cluster.srun(*CU121, "-w", "node1", "sleep", "600", ":", "--gres=gpu:1", "-w", "node2", "sleep",
                       "600",
                       timeout=60)
    assert job.code == 78 and f"cannot start on {broken}" in job.stderr, job
    cluster.wait_for_idle()


def test_multi_prog(cluster):
    cluster.write("tasks.conf", "0 printenv CUDA_HOME\n1 python3 -c pass\n")
    job = cluster.srun(*CU121, "-n2", "--multi-prog", "tasks.conf")
    assert (job.code, job.stdout, job.stderr.count("\n")) == (0, "/apps/cuda/12.1.1\n", 1), job
    job = cluster.srun("--torch-env=cu118", "--gres=gpu:1", "-n2", "--multi-prog", "tasks.conf")
    cluster.assert_refused(job, "library.missing")


def test_the_torch_of_multi_prog_gets_the_modules_that_it_needs(cluster, modules):
    sites.Site(paths.APPS).module("nccl/2.20.5", sites.nccl())
    python, packages = venv(cluster)
    global_deps(tiny_torch(packages), *sites.linked_to([sites.NCCL]))
    cluster.write("x.py", sites.SCRIPT)
    cluster.write("tasks.conf", f"# two programs\n0 true\n1 {python}\n")
    job = cluster.srun(*CU121, "-n2", "--multi-prog", "tasks.conf", "x.py")
    assert job.code == 0 and "nccl/2.20.5" in sites.imported_with(job), job


def test_a_terminal_gets_the_modules_and_keeps_its_input(cluster):
    job = cluster.srun(*CU121, "--pty", "bash", input="echo got $CUDA_HOME; exit 3\n")
    assert job.code == 3 and "got /apps/cuda/12.1.1" in job.stdout, job


def test_standard_input_is_the_programs(cluster):
    assert cluster.srun(*CU121, "cat", input="all of it\n").stdout == "all of it\n"


def test_each_element_of_an_array_gets_the_modules(cluster):
    cluster.run("sbatch", "--wait", "--array=1-3", "--output=%a.out", "--error=err", *CU121,
                "--wrap=printenv CUDA_HOME")
    assert [file.read_text() for file in cluster.work.glob("*.out")] == ["/apps/cuda/12.1.1\n"] * 3


@pytest.mark.parametrize("second", ["cpu", "none"])
def test_components_that_name_different_profiles_are_refused(cluster, second):
    line = (*CU121, "-w", "node1", "true", ":", f"--torch-env={second}", "-w", "node2", "true")
    cluster.assert_not_submitted(cluster.srun(*line), "profile.heterogeneous")
    script = f"#SBATCH {' '.join(CU121)}\n#SBATCH hetjob\n#SBATCH --torch-env={second}\ntrue\n"
    cluster.assert_not_submitted(cluster.sbatch(script), "profile.heterogeneous")
    warned = cluster.srun("--torch-check=warn", *line)
    assert warned.code == 0 and warned.stderr.count("warning[profile.heterogeneous]") == 1, warned


def test_one_profile_named_twice_is_one_profile(cluster):
    assert cluster.srun(*CU121, "-w", "node1", "true", ":", *CU121, "-w", "node2", "true").code == 0
    assert cluster.sbatch("#SBATCH --torch-env=cpu\ntrue\n", *CU121).code == 0
