"""Other plugins, Slurm's own settings, and the tasks of other nodes come to no harm."""

import re

import pytest

from support import paths
from support.cluster import admin
from support.files import call, write
from support.hardware import Machine, NvidiaDriver
from support.jobs import STANDARD

CU121 = ("--torch-env=cu121", "--gres=gpu:1")

# A stand-in for pyxis, which needs enroot and an image registry. It too changes the task's root before ours.
CONTAINER_PLUGIN = """
#include <slurm/spank.h>
#include <unistd.h>
SPANK_PLUGIN(container, 1)
int slurm_spank_task_init_privileged(spank_t handle, int count, char **words) { return chroot(words[0]); }
"""


@pytest.fixture(autouse=True)
def site(modules):
    modules.standard()


def test_a_container_plugin_listed_before_us(cluster):
    root, plugin = paths.APPS / "root", paths.APPS / "container.so"
    call("gcc", "-shared", "-fPIC", "-o", plugin, write(paths.APPS / "container.c", CONTAINER_PLUGIN))
    root.mkdir()
    source = write(paths.APPS / "program.c", "int main() { return 7; }")
    call("gcc", "-static", "-o", root / "program", source)
    stack = paths.SLURM_ETC / "plugstack.conf"
    write(stack, f"required {plugin} {root}\n{stack.read_text()}")
    job = cluster.srun(*CU121, "-n2", "--chdir=/", "/program")
    assert job.code == 7, job
    assert job.stderr.count("torch-env") == job.stderr.count("not checked: the task is already in") == 1, job


def test_plugins_that_are_contained(cluster):
    release = tuple(map(int, re.findall(r"\d+", admin("srun", "--version"))[:2]))
    if release < (24, 5):
        pytest.skip("contain_spank came with Slurm 24.05; scripts/test --full runs this on 24.11")
    cluster.slurm_conf("SlurmdParameters=contain_spank,config_overrides")
    job = cluster.srun(*CU121, "-n2", "printenv", "CUDA_HOME")
    assert job.stdout == "/apps/cuda/12.1.1\n" * 2, job
    assert job.stderr == f"torch-env: cu121: loaded {' '.join(STANDARD)}\n"


@pytest.fixture
def node2_refuses(cluster):
    cluster.hardware(Machine([NvidiaDriver()]), "node2")


@pytest.mark.parametrize("options, env", [(["--kill-on-bad-exit=0"], {}), ([], {"SLURM_KILL_BAD_EXIT": "0"})])
def test_independent_tasks_outlive_a_refused_one(cluster, node2_refuses, options, env):
    job = cluster.srun(*CU121, "-N2", *options, "sh", "-c", "sleep 4; echo saved", env=env)
    assert (job.code, job.stdout) == (78, "saved\n"), job


def refused_once_node1_has_a_trap(cluster, modules, action):
    """Slurm signals a task's children before the task, so the script must not end when its `sleep` does."""
    modules.cuda("12.1.1", body='if mode() == "load" and os.getenv("SLURMD_NODENAME") == "node2" then '
                 f'os.execute("until [ -e {cluster.work}/trapped ]; do sleep 0.1; done") end')
    script = f"trap '{action}' TERM; touch trapped; for i in {{1..100}}; do sleep 1; done; echo finished"
    return cluster.srun(*CU121, "-N2", "bash", "-c", script)


def test_other_tasks_get_term_and_time_to_save(cluster, modules, node2_refuses):
    job = refused_once_node1_has_a_trap(cluster, modules, "sleep 1; echo saved; exit")
    assert job.stdout == "saved\n", job


def test_and_kill_if_they_ignore_it(cluster, modules, node2_refuses):
    job = refused_once_node1_has_a_trap(cluster, modules, "")
    assert (job.code, job.stdout) == (78, ""), job
