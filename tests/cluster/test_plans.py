"""The choice of modules travels with a job, and is only ever tried first."""

import pytest

from support import facts, paths, rivals
from support.cluster import wait_until
from support.manual import CU121, GPU


@pytest.fixture
def python(cluster, modules):
    modules.gcc("11.3.0")
    rivals.toolkit(modules, "cuda/12.1.0")
    facts.collect(cluster)
    return rivals.torch_for(cluster, "env", "12.1.0") / "python"


def queued_while(cluster, python, change):
    """The job is judged at submission, and starts only after `change`."""
    job = cluster.run("sbatch", "--parsable", "--hold", "--output=out", CU121, GPU,
                      f"--wrap={python} train.py")
    assert job.code == 0, job
    change()
    cluster.run("scontrol", "release", job.stdout.strip())
    wait_until(lambda: not cluster.run("squeue", "--noheader").stdout, "the job to end")
    return (cluster.work / "out").read_text()


def test_a_node_keeps_the_choice_made_at_submission(cluster, modules, python):
    def newer():
        rivals.toolkit(modules, "cuda/12.1.1")
    assert "torch on /apps/cuda/12.1.0/lib64" in queued_while(cluster, python, newer)
    assert "/apps/cuda/12.1.1" in cluster.srun(CU121, GPU, python, "train.py").stdout


def test_a_choice_that_no_longer_serves_is_made_again(cluster, modules, python):
    def replace():
        (paths.APPS / "modulefiles/cuda/12.1.0.lua").unlink()
        rivals.toolkit(modules, "cuda/12.1.1")
    assert "torch on /apps/cuda/12.1.1/lib64" in queued_while(cluster, python, replace)


def test_a_step_runs_no_module_command(cluster, modules, python):
    log = cluster.work / "loads"
    rivals.toolkit(modules, "cuda/12.1.0", body=f'os.execute("echo " .. mode() .. " >>{log}")')
    job = cluster.sbatch(f"set -e; srun {python} train.py; srun {python} train.py", CU121, GPU)
    assert job.stdout.count("torch on /apps/cuda/12.1.0") == 2 and log.read_text().split() == ["load"], job


STALE = ('[{"profile":"cu121","torch":"","theirs":[],"modules":["gone/1"],"folders":[],'
         '"absent":["toolkit"]}]')


@pytest.mark.parametrize("text", ["{", "[1]", STALE])
def test_a_damaged_plan_is_ignored(cluster, python, text):
    job = cluster.torch_env("run", "--env=cu121", "--skip=device,driver", "printenv", "CUDA_HOME",
                            env={"SLURM_TORCH_ENV_PLANS": text})
    assert job.stdout == "/apps/cuda/12.1.0\n", job
