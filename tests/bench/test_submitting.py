"""What the verdict adds to a healthy submission on a large cluster, beside `import torch`."""

import re
import subprocess

import pytest

from support import facts, paths, story
from support.bench import at_most, command, medians
from support.cluster import wait_until
from support.files import write

NODES = 10_000
KINDS = 10
PER_KIND = NODES // KINDS


@pytest.fixture
def large_cluster(cluster):
    """A second controller. Its nodes are cloud nodes that are switched off, so it never calls them."""
    folder = cluster.work / "large"
    (folder / "state").mkdir(parents=True)
    nodes = "".join(f"NodeName=k{kind}n[0001-{PER_KIND}] Features=kind{kind} Gres=gpu:2 CPUs=64 State=CLOUD\n"
                    for kind in range(KINDS))
    conf = write(folder / "slurm.conf", f"""\
ClusterName=large
SlurmctldHost=login
SlurmctldPort=6917
SlurmUser=root
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/pid
PlugStackConfig={paths.SLURM_ETC}/plugstack.conf
ProctrackType=proctrack/linuxproc
MailProg=/bin/true
SelectType=select/cons_tres
PrivateData=cloud
GresTypes=gpu
{nodes}PartitionName=all Nodes=ALL Default=YES
""")
    environment = {"SLURM_CONF": str(conf), "PATH": "/usr/bin:/usr/sbin"}
    with subprocess.Popen(["slurmctld", "-D", "-c", "-i"], env=environment, stdout=subprocess.DEVNULL,
                          stderr=subprocess.DEVNULL) as controller:
        try:
            wait_until(lambda: subprocess.run(["scontrol", "ping"], env=environment,
                                              capture_output=True).stdout.count(b"is UP"),
                       "the second slurmctld")
            yield environment
        finally:
            controller.kill()


def spread_facts():
    """Ten kinds, no two with the same driver or the same libraries."""
    kind, system = facts.read("node1")
    for number in range(KINDS):
        kind["accelerators"]["cuda"]["driver"] = f"550.{number}.1"
        system["libraries"][f"/usr/lib64/libkind{number}.so"] = ["", "", "", "", ""]
        name = facts.add_kind(kind, system)
        for node in range(1, PER_KIND + 1):
            (facts.FOLDER / "nodes" / f"k{number}n{node:04}@{name}@2000000000").touch()


def requests(environment):
    """To slurmctld so far, less the submissions and these questions."""
    table = subprocess.check_output(["sdiag"], env=environment, text=True)
    counts = re.findall(r"^\s+((?:REQUEST|MESSAGE)_\w+)\s+\(\s*\d+\) count:(\d+)", table, re.MULTILINE)
    return sum(int(count) for name, count in counts if "STATS" not in name and "SUBMIT" not in name)


def test_a_healthy_submission(cluster, asset, large_cluster):
    story.set_up(cluster, asset("site-built"))
    site = 'profiles = { cu121 = { modules = { "gcc/12.2.0", "cuda/12.1.1", "cudnn/8.9.2" } } },'
    facts.collect(cluster, site)
    spread_facts()
    cluster.env["SLURM_CONF"] = large_cluster["SLURM_CONF"]
    program = cluster.write("job.py", f"#!/usr/bin/env python\n{story.SCRIPT}")
    script = cluster.write("job.sh", "#!/bin/bash\npython x.py\n")
    sbatch = ("sbatch", "--hold", "--gres=gpu:1")

    calls = cluster.write("calls", "")
    lmod = write(paths.APPS / "lmod",
                 f'#!/bin/sh\n[ "$2" = --version ] || echo lmod >>{calls}\nexec {paths.LMOD} "$@"\n', 0o755)
    write(paths.APPS / "spy/sitecustomize.py", f"print('python', file=open('{calls}', 'a'))\n")
    met = []
    print()
    for name, file in (("a Python command", program), ("a shell script", script)):
        calls.write_text("")
        before = requests(large_cluster)
        job = cluster.run(*sbatch, "--torch-env=cu121", file,
                          env={"LMOD_CMD": lmod, "PYTHONPATH": paths.APPS / "spy"})
        assert (job.code, job.stderr) == (0, ""), job
        made = calls.read_text().split()
        assert "lmod" in made and "python" in made, "nothing was judged"
        met += [at_most(f"module loads, {name}", made.count("lmod"), 1),
                at_most(f"looks at the interpreter, {name}", made.count("python"), 1),
                at_most(f"requests to slurmctld, {name}", requests(large_cluster) - before, 2)]

    user = cluster.as_user()
    loaded = cluster.run("bash", "-c", "module load gcc/12.2.0 cuda cudnn && printenv LD_LIBRARY_PATH").stdout
    taken = medians({
        "sbatch": command(*sbatch, script, **user),
        "a Python command": command(*sbatch, "--torch-env=cu121", program, **user),
        "a shell script": command(*sbatch, "--torch-env=cu121", script, **user),
        "import torch": command("python", "-c", "import torch",
                                **cluster.as_user({"LD_LIBRARY_PATH": loaded.strip()})),
    })
    for name in ("a Python command", "a shell script"):
        met.append(at_most(f"added to sbatch / import torch, {name}, {NODES} nodes of {KINDS} kinds",
                           (taken[name] - taken["sbatch"]) / taken["import torch"], 0.25))
    assert all(met)
