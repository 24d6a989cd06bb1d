"""Node facts: what they hold, how they are gathered and kept fresh, and that bad ones refuse nothing."""

import json
import os
import platform
import shutil
import subprocess

import pytest

from support import facts, paths
from support.cluster import admin
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.vendors import AscendDriver, two_npus

DOOMED = ("--test-only", "--torch-env=cu121", "--wrap=true")


def test_the_json_describes_the_system(cluster):
    job = cluster.srun("-w", "node1", "torch-env", "node", "--json")
    assert job.code == 0, job
    document = json.loads(job.stdout)
    system, kind = document["system"], document["kind"]
    assert system["architecture"] == platform.machine()
    assert system["page_size"] == os.sysconf("SC_PAGESIZE")
    assert system["glibc"] == platform.libc_ver()[1]
    versions = system["libraries"][system["cache"]["libstdc++.so.6"]][-1].split()
    assert "GLIBCXX_3.4.28" in versions and "GLIBCXX_3.4.29" not in versions
    assert kind["accelerators"]["cuda"]["driver"] == "535.216.03"
    assert [gpu["architecture"] for gpu in kind["accelerators"]["cuda"]["devices"]] == ["sm_80", "sm_80"]
    assert str(paths.MODULEFILES) in kind["login"]["MODULEPATH"].split(":")


def test_like_nodes_are_one_kind_and_old_kinds_go(cluster):
    assert "node[1-2]" in facts.collect(cluster)
    assert len(set(facts.kinds().values())) == 1

    cluster.hardware(Machine([NvidiaDriver("470.57.02"), *two_gpus()]), "node1")
    cluster.hardware(Machine([]), "node2")
    table = facts.collect(cluster).splitlines()
    assert table[1].startswith("node1") and "driver 470.57.02" in table[1], table
    assert table[2].startswith("node2") and "driver" not in table[2], table
    assert len(list(facts.FOLDER.glob("kinds/*"))) == 3, "a node's --save may be about to name a new one"
    for file in facts.FOLDER.glob("kinds/*"):
        os.utime(file, (1000, 1000))
    facts.collect(cluster)
    assert len(list(facts.FOLDER.glob("kinds/*"))) == 2
    assert len(list(facts.FOLDER.glob("systems/*"))) == 1
    assert not list(facts.FOLDER.rglob(".new*"))


def test_root_collects_from_busy_nodes(cluster):
    assert cluster.run("sbatch", "-N2", "--exclusive", "--wrap=sleep 100").code == 0
    facts.collect(cluster)
    assert len(admin("squeue", "--noheader").splitlines()) == 1


def test_a_user_collects_through_the_queue(cluster):
    folder = cluster.work / "facts"
    cluster.site(f'node_facts = "{folder}"')
    job = cluster.torch_env("node", "--collect", "--partition", "second")
    assert job.code == 0, job
    assert [entry.name.split("@")[0] for entry in (folder / "nodes").iterdir()] == ["node2"]


def test_collecting_says_what_is_wrong(cluster):
    job = cluster.torch_env("node", "--collect")
    assert job.code == 64 and "names no node_facts" in job.stderr, job
    facts.site(cluster)
    job = cluster.torch_env("node", "--collect", "--partition", "nowhere")
    assert job.code == 64 and "nowhere" in job.stderr, job
    job = cluster.torch_env("node", "--collect", "--partition", "first")
    assert job.code == 70 and "Permission denied" in job.stderr, job


def test_the_health_check_keeps_them_fresh(cluster):
    def health_check(**more):
        subprocess.run([paths.PREFIX / "share/torch-env/etc/node-health"], check=True,
                       env={"SLURMD_NODENAME": "node1", **more})
        return [entry.name for entry in facts.FOLDER.glob("nodes/*")]

    npus = [AscendDriver(), *two_npus()]  # Slurm expects them too
    cluster.hardware(Machine([NvidiaDriver(), *two_gpus(), *npus]), "node1")
    facts.site(cluster)
    assert health_check(SLURM_JOB_ID="7") == [], "a Prolog keeps no job waiting"
    [first] = health_check()
    facts.assign("node1", facts.kinds()["node1"], gathered=1000)
    [after_boot] = health_check()
    assert after_boot.split("@")[:2] == first.split("@")[:2] and int(after_boot.split("@")[2]) > 1000

    cluster.hardware(Machine([NvidiaDriver("550.54.15"), *two_gpus(), *npus]), "node1")
    assert len(health_check()) == 1
    assert facts.read("node1")[0]["accelerators"]["cuda"]["driver"] == "550.54.15"


def overwrite(pattern, change):
    for file in facts.FOLDER.glob(pattern):
        file.write_text(change(file.read_text()))


SPOILERS = {
    "older than the boot": lambda: [facts.assign(node, kind, 1000) for node, kind in facts.kinds().items()],
    "missing": lambda: [entry.unlink() for entry in facts.FOLDER.glob("nodes/*")],
    "kind missing": lambda: [file.unlink() for file in facts.FOLDER.glob("kinds/*")],
    "cut short": lambda: overwrite("kinds/*", lambda text: text[:100]),
    "altered": lambda: overwrite("systems/*", lambda text: text.replace("4096", "4097")),
    "another format": lambda: facts.edit(lambda kind, system: kind.update(format=2)),
    "a field of the wrong type": lambda: facts.edit(lambda kind, system: kind.update(accelerators=3, os=[])),
    "unreadable": lambda: (facts.FOLDER / "kinds").chmod(0o700),
}


@pytest.mark.parametrize("spoil", SPOILERS)
def test_bad_facts_mean_not_checked(cluster, spoil):
    cluster.hardware(Machine([]))
    facts.collect(cluster)
    assert cluster.run("sbatch", *DOOMED).code == 78
    SPOILERS[spoil]()
    job = cluster.run("sbatch", *DOOMED)
    assert job.code == 0 and "torch-env" not in job.stderr, job
    report = cluster.torch_env("check", "--env", "cu121", "--partition", "gpu")
    assert report.code == 0 and "not checked: submission: " in report.stderr, report


def test_facts_in_the_first_format_are_still_read(cluster):
    """Sites keep such folders across upgrades. Never make this one anew: add another beside it."""
    shutil.copytree(paths.CHECKOUT / "tests/data/node-facts-1", facts.FOLDER)
    facts.site(cluster)
    job = cluster.run("sbatch", "--test-only", "--torch-env=rocm6.2", "--gres=gpu:1", "--partition=first",
                      "--wrap=true")
    assert job.code == 78 and "has 2 NVIDIA GPUs" in job.stderr, job
