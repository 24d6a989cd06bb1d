"""A site-built torch needs three modules before every run; with --torch-env=cu121 it just works."""

import pytest

from support import story
from support.environments import activated

THREE_MODULES = "modules: cuda/12.1.1 cudnn/8.9.2 gcc/12.2.0"
# What each build asks of libstdc++.
GLIBCXX = {"site-built": "GLIBCXX_3.4.29", "conda-stripped": "GLIBCXX_3.4.30"}


@pytest.fixture(params=GLIBCXX)
def build(request, cluster, asset):
    story.set_up(cluster, asset(request.param))
    return request.param


def assert_ran(job):
    assert (job.code, job.state) == (0, "COMPLETED"), job
    assert story.SCRIPT_RAN in job.stdout, job


def test_without_modules_libcudart_is_missing(cluster, build):
    job = cluster.srun("--gres=gpu:1", "python", "x.py")
    assert (job.code, job.state) == (1, "FAILED"), job
    assert "libcudart.so.12: cannot open shared object file" in job.stderr


def test_with_cuda_alone_libstdcxx_is_too_old(cluster, build):
    job = cluster.shell("module load cuda; srun --gres=gpu:1 python x.py")
    assert (job.code, job.state) == (1, "FAILED"), job
    assert f"`{GLIBCXX[build]}' not found" in job.stderr


def test_with_three_modules_loaded_by_hand_it_runs(cluster, build):
    assert_ran(cluster.shell("module load cuda cudnn gcc; srun --gres=gpu:1 python x.py"))


def test_with_the_option_it_runs(cluster, build):
    job = cluster.srun("--torch-env=cu121", "python", "x.py")
    assert_ran(job)
    assert job.stdout.startswith("torch 2.3."), "nothing of ours belongs on standard output"
    assert "GPUs allocated: 0\n" in job.stdout
    assert len(job.stderr.splitlines()) <= 1, job
    if build == "site-built":
        assert THREE_MODULES in job.stdout


def test_a_batch_script_that_purges_its_modules_runs(cluster, build):
    assert_ran(cluster.sbatch("#SBATCH --torch-env=cu121\nmodule purge\nsrun python x.py\n"))


def test_the_users_own_old_gcc_does_not_break_it(cluster, build):
    job = cluster.shell("module load gcc/10.2.1; srun --torch-env=cu121 python x.py")
    assert_ran(job)
    assert "gcc/12.2.0" in job.stdout


def test_a_profile_with_an_old_gcc_is_refused_before_the_script_starts(cluster, build):
    cluster.write("marked.py", "open('started', 'w')\nimport torch\n")
    job = cluster.srun("--torch-env=cu121-old-gcc", "python", "marked.py")
    cluster.assert_refused(job, "library.symbol-version")
    assert GLIBCXX[build] in job.stderr and "gcc/10.2.1" in job.stderr, job
    assert job.stdout == ""
    assert not (cluster.work / "started").exists()


def test_that_refusal_was_right(cluster, build):
    job = cluster.srun("--torch-env=cu121-old-gcc", "--torch-check=off", "python", "x.py")
    assert job.code == 1, job
    assert f"`{GLIBCXX[build]}' not found" in job.stderr


def test_run_does_the_same_without_the_plugin(cluster, build):
    cluster.plugstack(None)
    assert_ran(cluster.srun("--gres=gpu:1", "torch-env", "run", "--env", "cu121", "--", "python", "x.py"))


@pytest.mark.parametrize("complete", ["pypi-cu121", "conda-cu121"])
def test_a_torch_that_brings_its_own_libraries_is_not_refused(cluster, asset, complete):
    cluster.site(story.SITE)
    cluster.env.update(activated(asset(complete)))
    cluster.write("x.py", story.SCRIPT)
    assert_ran(cluster.srun("--torch-env=cu121", "python", "x.py"))
