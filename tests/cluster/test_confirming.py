"""The vendor's runtime in a real step, and its word in the stored facts. The runtime is a stand-in."""

import pytest

from support import facts, paths, vendors
from support.files import call
from support.hardware import Machine, NvidiaDriver, NvidiaGpu, two_gpus
from support.manual import venv
from support.nodes import PROFILES, stand_in_torch
from support.runtimes import HANG, Runtime
from support.submission import offer, system_log

GPUS = [NvidiaDriver(), *two_gpus()]
ONLY_THE_NODE = ("--gres=gpu:1", "--torch-skip=library,torch")
JOB = ("--torch-env=nvidia", "--torch-skip=library", "--gres=gpu:1", "-w", "node2")


def test_an_overruled_step_runs_asks_once_and_is_logged(cluster):
    cluster.site(PROFILES)
    cluster.hardware(Machine([vendors.unclaimed_a100(), Runtime()]), "node2")
    asked = cluster.write("asked", "")
    with system_log() as entries:
        job = cluster.srun(*JOB, "-n4", "--overcommit", "echo", "ran", env={"ASKED": asked})
        notes = [entry["notes"] for entry in entries() if entry["stage"] == "step"]
    assert (job.code, job.stdout, job.stderr.count("\n")) == (0, "ran\n" * 4, 1), job
    assert "suggest device.no-driver" in job.stderr and notes == [["driver.overruled"]]
    assert asked.read_text() == "asked\n"


def test_a_driver_that_hangs_is_the_nodes_fault_and_drains_nothing(cluster):
    """Only the second task asks. The first must outwait it, which takes longer than tasks wait otherwise."""
    cluster.plugstack("optional", f"config={paths.SITE_LUA} deadline=28")
    cluster.site(PROFILES)
    cluster.hardware(Machine([NvidiaDriver(), two_gpus()[0], Runtime(first=HANG)]), "node2")
    job = cluster.srun("--torch-env=nvidia", "--torch-skip=library", "-w", "node2", "-n2",
                       "--gpus-per-task=1", "echo", "ran")
    cluster.assert_refused(job, "device.lost")
    assert "driver.unresponsive" in job.stderr and "gave no answer" in job.stderr and job.stdout == "", job


@pytest.mark.parametrize("runtime, agrees", [
    (Runtime(devices=2), True), (Runtime(devices=2, level=90), False), (Runtime(devices=1), False),
    (Runtime(devices=2, release=13000), False), (Runtime(error=802), False),
    (vendors.NvidiaLibraries("535.216.03"), None)])
def test_the_facts_say_whether_the_runtime_agreed(cluster, runtime, agrees):
    cluster.hardware(Machine([*GPUS, runtime]))
    facts.collect(cluster)
    assert facts.read("node1")[0]["runtime_agrees"].get("cuda") is agrees


def test_submission_refuses_only_on_facts_that_the_runtime_did_not_dispute(cluster, modules):
    modules.standard()
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0+cu121", cuda="12.1", architectures="sm_90")
    cluster.hardware(Machine([*GPUS, Runtime(devices=2)]))
    facts.collect(cluster)

    def submit():
        return offer(cluster, *ONLY_THE_NODE, wrap=f"{python} -c 'import torch'")

    assert "error[driver.architecture]" in submit().stderr
    facts.edit(lambda kind, _: kind.pop("runtime_agrees"))
    assert "error[driver.architecture]" in submit().stderr
    facts.edit(lambda kind, _: kind.update(runtime_agrees={"cuda": False}))
    job = submit()
    assert job.code == 0 and "warning[driver.architecture]" in job.stderr, job
    assert "did not agree" in job.stderr, job


def test_a_stored_architecture_is_kept_for_a_chip_that_the_table_lacks(cluster, modules):
    modules.standard()
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0+cu121", cuda="12.1", architectures="sm_90")
    facts.collect(cluster)
    facts.edit(lambda kind, _: [gpu.update(pci_device=0x7777, architecture="sm_130")
                                for gpu in kind["accelerators"]["cuda"]["devices"]])
    job = offer(cluster, *ONLY_THE_NODE, wrap=f"{python} -c 'import torch'")
    assert "no code for this GPU, sm_130" in job.stderr, job


def test_saving_facts_again_leaves_the_driver_alone(cluster):
    asked = cluster.write("asked", "", 0o666)
    log = f'FILE* own = fopen("{asked}", "a"); fputs("asked\\n", own); fclose(own)'
    cluster.hardware(Machine([*GPUS, Runtime(devices=2, first=log)]))
    facts.site(cluster)
    for _ in range(2):
        call("env", "SLURMD_NODENAME=node1", paths.TORCH_ENV, "node", "--save")
        assert facts.read("node1")[0]["runtime_agrees"] == {"cuda": True}
    assert asked.read_text() == "asked\n"


def test_a_display_card_that_slurm_does_not_count_is_not_among_the_facts(cluster):
    console = NvidiaGpu(minor=2, address="0000:03:00.0", package=0, model="NVIDIA T400", device=0x1FB2,
                        pci_class=0x0300)
    cluster.hardware(Machine([*GPUS, console]))
    facts.collect(cluster)
    devices = facts.read("node1")[0]["accelerators"]["cuda"]["devices"]
    assert [gpu["architecture"] for gpu in devices] == ["sm_80", "sm_80"]
