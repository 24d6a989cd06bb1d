"""`torch-env node --check`, and the script that drains a node by it."""

import re
import subprocess

import pytest

from support import paths, vendors
from support.cluster import admin, wait_until
from support.files import write
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.nodes import Node
from support.vendors import AscendDriver, two_npus

SCRIPT = paths.PREFIX / "share/torch-env/etc/node-health"
GPUS = [NvidiaDriver("535.216.03"), *two_gpus()]
NPUS = [AscendDriver(), *two_npus()]
# Each of the cluster's nodes has gpu:2 and npu:2.
WHOLE = Machine([*GPUS, *NPUS])
ONE_LOST = Machine([*GPUS[:2], vendors.unclaimed_a100("0000:65:00.0"), *NPUS])


def drain_reason(node):
    # Slurm 24.11 may still show the reason of a node that has been resumed.
    found = re.search(r"DRAIN(?s:.*)Reason=(.*) \[root@", admin("scontrol", "show", "node", node))
    return found and found[1]


@pytest.fixture
def node1_broken(cluster):
    cluster.hardware(WHOLE, "node2")
    cluster.hardware(ONE_LOST, "node1")
    return cluster


def run_script(script=SCRIPT, **variables):
    """As slurmd runs it."""
    return subprocess.run([script], env={"SLURMD_NODENAME": "node1", **variables}, cwd="/",
                          timeout=60).returncode


def test_the_prolog_drains_with_a_reason_and_the_job_is_held(node1_broken):
    cluster = node1_broken
    cluster.slurm_conf(f"Prolog={SCRIPT}")
    assert cluster.srun("-w", "node2", "true").code == 0

    job = int(cluster.run("sbatch", "--parsable", "--gres=gpu:1", "--wrap", "touch ran").stdout)
    wait_until(lambda: "held" in cluster.job_field(job, "Reason"), "the job to be requeued and held")
    assert cluster.job_field(job, "JobState") in ("PENDING", "COMPLETING")
    assert not (cluster.work / "ran").exists()
    assert drain_reason("node1") == ("torch-env: Slurm expects gpu:2, found 1 (driver lost 0000:65:00.0); "
                                     "check the hardware or correct Gres= [node.too-few-devices]")
    assert drain_reason("node2") is None


def test_with_nohold_the_job_waits_for_another_node(node1_broken):
    cluster = node1_broken
    cluster.slurm_conf(f"Prolog={SCRIPT}\nSchedulerParameters=nohold_on_prolog_fail,batch_sched_delay=0,"
                       "sched_min_interval=0,sched_interval=1")
    job = int(cluster.run("sbatch", "--parsable", "--wrap", "true").stdout)
    wait_until(lambda: cluster.job_field(job, "Restarts") == "1", "the job to be requeued")
    assert cluster.job_field(job, "Priority") != "0", "it is held"
    assert cluster.node_states()["node1"].startswith("drain")


def test_a_bare_srun_fails_on_the_drained_node(node1_broken):
    node1_broken.slurm_conf(f"Prolog={SCRIPT}")
    job = node1_broken.srun("-w", "node1", "echo", "ran")
    assert job.code != 0 and job.stdout == "", job
    assert "node.too-few-devices" in drain_reason("node1")


def test_the_health_check_drains_an_idle_node(node1_broken):
    node1_broken.slurm_conf(f"HealthCheckProgram={SCRIPT}\nHealthCheckInterval=1")
    wait_until(lambda: drain_reason("node1"), "node1 to drain")
    assert "node.too-few-devices" in drain_reason("node1")
    assert drain_reason("node2") is None


def test_the_check_follows_the_plugins_configuration(node1_broken):
    elsewhere = write(paths.APPS / "site.lua", paths.SITE_LUA.read_text().replace("{", '{ mode = "warn",', 1))
    node1_broken.plugstack("optional", f"config={elsewhere}")
    assert run_script() == 0 and drain_reason("node1") is None


def test_nothing_of_the_users_reaches_the_check(cluster):
    cluster.hardware(WHOLE)
    cluster.slurm_conf(f"Prolog={SCRIPT}")
    broken = Node(cluster, ONE_LOST).folder
    config = cluster.write("site.lua", f'return {{ sysroot = "{broken}/sysroot" }}')
    old = vendors.libcuda(cluster.work / "compat", "470.42.01")
    variables = {"TORCH_ENV_CONFIG": str(config), "LD_LIBRARY_PATH": str(old), "CUDA_VISIBLE_DEVICES": ""}
    assert cluster.torch_env("node", "--check", env={**variables, "SLURMD_NODENAME": "node1"}).code == 78

    assert cluster.srun("-w", "node1", "true", env=variables).code == 0
    assert run_script(**variables) == 0
    assert drain_reason("node1") is None


def test_an_administrators_reason_is_kept(node1_broken):
    admin("scontrol", "update", "NodeName=node1", "State=DRAIN", "Reason=new fans")
    assert (run_script(), drain_reason("node1")) == (1, "new fans")


@pytest.mark.parametrize("site", ['mode = "warn"', "mode = ,"])
def test_a_site_that_only_warns_or_has_a_mistake_is_not_drained(node1_broken, site):
    node1_broken.site(site)
    assert (run_script(), drain_reason("node1")) == (0, None)


def test_a_stale_slurm_conf_does_not_drain(cluster):
    cluster.hardware(WHOLE)
    current = (paths.SLURM_ETC / "slurm.conf").read_text()
    stale = write(cluster.work / "slurm.conf", current.replace("gpu:2", "gpu:4"))
    variables = {"SLURM_CONF": str(stale), "SLURMD_NODENAME": "node1"}
    assert cluster.torch_env("node", "--check", env=variables).code == 78
    assert (run_script(**variables), drain_reason("node1")) == (0, None)


@pytest.mark.parametrize("check", ["exec sleep 600", "kill -SEGV $$", "echo usage; exit 64", None],
                         ids=["hangs", "crashes", "prints something else", "is gone"])
def test_a_check_that_fails_itself_does_not_drain(node1_broken, check):
    prefix = node1_broken.work / "prefix"
    script = write(prefix / "share/torch-env/etc/node-health",
                   SCRIPT.read_text().replace("seconds=8", "seconds=1").replace("/usr/local/bin:", ""), 0o755)
    if check:
        write(prefix / "bin/torch-env", f"#!/bin/sh\n{check}\n", 0o755)
    assert (run_script(script, SLURM_JOB_ID="7"), drain_reason("node1")) == (0, None)
