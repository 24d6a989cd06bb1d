"""`check` and `run` inside a job, and the installation as a whole."""

import shutil

import pytest
from support import paths
from support.jobs import PRINT_ENVIRONMENT, STANDARD, environment_of, loaded, unread_script


@pytest.fixture(autouse=True)
def site(modules):
    modules.standard()


def on_a_node(cluster, *arguments, **options):
    return cluster.srun("--gres=gpu:1", paths.TORCH_ENV, *arguments, **options)


def test_check_gives_the_verdict_and_runs_nothing(cluster):
    job = on_a_node(cluster, "check", "--env", "cu121", "--", "touch", "started")
    assert (job.code, job.stdout) == (0, "") and "may run" in job.stderr, job
    job = on_a_node(cluster, "check", "--env", "cu118", "--", unread_script(cluster), "touch", "started")
    assert (job.code, job.stdout) == (78, "") and "--skip=library.missing" in job.stderr, job
    assert not (cluster.work / "started").exists()


def test_run_loads_the_modules_and_becomes_the_command(cluster):
    cluster.plugstack(None)
    job = on_a_node(cluster, "run", "--env=cu121", "--", *PRINT_ENVIRONMENT)
    assert loaded(environment_of(job)) == STANDARD
    job = on_a_node(cluster, "run", "--env=cu121", "sh", "-c", 'printf "[%s]" "$@"; exit 3', "sh", "--env",
                    "", "a b")
    assert (job.code, job.stdout) == (3, "[--env][][a b]")


def test_run_refuses_like_the_plugin(cluster):
    job = on_a_node(cluster, "run", "--env=cu118", unread_script(cluster), "touch", "started")
    cluster.assert_refused(job, "library.missing")
    assert not (cluster.work / "started").exists()


def test_the_installation_works_wherever_it_is_moved(cluster):
    moved = cluster.work / "my apps/tôrch"
    shutil.copytree(paths.PREFIX, moved, symlinks=True)
    own = paths.SITE_LUA.read_text().replace("{", '{ profiles = { moved = { cuda = "12.1" } },', 1)
    cluster.write("my apps/tôrch/etc/torch-env/site.lua", own)
    assert cluster.run(moved / "bin/torch-env", "resolve", "moved").stdout.split() == STANDARD

    moved = moved.rename(cluster.work / "elsewhere")
    (paths.SLURM_ETC / "plugstack.conf").write_text(f"required {moved}/lib/slurm/torch_env.so\n")
    job = cluster.srun("--torch-env=moved", "--gres=gpu:1", *PRINT_ENVIRONMENT)
    assert loaded(environment_of(job)) == STANDARD
