"""What choosing modules costs on trees of 2,000 modulefiles, beside loading the same modules by hand.

The method:
- The trees are EasyBuild's, flat and hierarchical, filled up with applications that each have a library. The
  hierarchy has a quarter of them in Core and a quarter behind each GCCcore. A cached tree has Lmod's spider
  cache and LMOD_CACHED_LOADS, so the hand-written load gains from it too. No user's cache is ever written.
- The torch is real, and needs CUDA, cuDNN, NCCL and a libstdc++ from modules. The script ends before its
  `import torch`, whose two seconds would hide everything else.
- Each rival is one `srun` inside a job that holds a node. A bare one, which loads nothing, is the floor.
- A search is a step with the option in a job without it, by a user whose home is empty. Its cost, and the
  hand-written load's, is what it adds to the floor. That includes every other check of ours.
- An inheriting step is a plain `srun` with the variables of a batch script that had the option. It is
  compared whole with the hand-written step.
- Calls are those of srun, slurmd and all that they start which name a path outside /proc, /sys and /dev.
"""

import json
import subprocess
from contextlib import contextmanager

import pytest

from support import paths
from support.bench import at_most, command, medians
from support.cluster import admin, wait_until
from support.files import empty, write
from support.libraries import shared_library
from support.sites import SCRIPT, TELL, by_hand, imported_with
from support.tree_board import real_site

MODULEFILES = 2000
ENDS_EARLY = f"import os\n{TELL}os._exit(0)\n{SCRIPT}"
HOLD = """import json, os, time
json.dump(dict(os.environ), open("held.part", "w"))
os.rename("held.part", "held.json")
time.sleep(3600)
import torch
"""


def fill(site):
    levels = [site.modulepath, *site.root.glob("hierarchy/software-GCCcore-*[0-9]")]
    content = shared_library(site.root / "sample", "libapp.so").read_bytes()
    present = sum(1 for folder in ("modulefiles", "hierarchy") for _ in (site.root / folder).rglob("*.lua"))
    for number in range(MODULEFILES - present):
        name = f"app{number // 4}/{number % 4 + 1}.0"
        prefix = site.root / "software" / name
        write(prefix / f"lib/libapp{number // 4}.so", content)
        write(levels[number // 4 % len(levels)] / f"{name}.lua",
              f'local root = "{prefix}"\nwhatis("Description: an application")\n'
              'prepend_path("PATH", pathJoin(root, "bin"))\n'
              'prepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib"))\n'
              f'setenv("EBROOTAPP{number // 4}", root)\n')


@contextmanager
def batch_job(cluster, *options):
    """Gives the variables of its script, for steps to be started with."""
    held = cluster.work / "held.json"
    held.unlink(missing_ok=True)
    cluster.write("hold.py", HOLD)
    script = cluster.write("job.sh", "#!/bin/bash\npython hold.py\n")
    job = cluster.run("sbatch", "--parsable", "--gres=gpu:1", "-w", "node1", *options, script)
    assert job.code == 0, job
    try:
        wait_until(held.exists, "the batch script to start")
        yield json.loads(held.read_text())
    finally:
        admin("scancel", job.stdout.strip())
        cluster.wait_for_idle()


def calls(cluster, step, variables):
    slurmd = (paths.LOGS.parent / "slurm/node1.pid").read_text().strip()
    node, client = cluster.work / "node.trace", cluster.write("client.trace", "")
    strace = ("strace", "-f", "-e", "trace=%file", "-o")
    with subprocess.Popen([*strace, node, "-p", slurmd], text=True, stderr=subprocess.PIPE) as tracer:
        assert "attached" in tracer.stderr.readline()
        action(cluster, (*strace, client, *step), variables)()
        tracer.terminate()
        tracer.communicate()
    lines = (node.read_text(errors="replace") + client.read_text(errors="replace")).splitlines()
    named = [line.split('"')[1] for line in lines if '"' in line]
    return sum(1 for path in named if path and not path.startswith(("/proc", "/sys", "/dev", "/nodes")))


def action(cluster, step, variables):
    run = command(*step, **cluster.as_user(variables))
    return lambda: (empty(paths.HOME), run())


@pytest.fixture(params=["flat", "hierarchy", "flat, cached", "hierarchy, cached"])
def tree(request, cluster):
    """The step that loads by hand, and the modules that it gets."""
    site, answer = real_site(cluster, "easybuild_" + request.param.split(",")[0])
    fill(site)
    cluster.env["LMOD_SHORT_TIME"] = "86400"
    if "cached" in request.param:
        cluster.env.update(site.spider_cache(), LMOD_CACHED_LOADS="yes")
    right = by_hand(cluster, site, answer.everything)
    cluster.write("x.py", ENDS_EARLY)
    print(f"\n\n{request.param}")
    return ("srun", "bash", "-c", f"module load {answer.everything} && exec python x.py"), right


def measure(cluster, steps):
    counted = {name: calls(cluster, *step) for name, step in steps.items()}
    print("  calls:", ", ".join(f"{name} {count}" for name, count in counted.items()))
    return counted, medians({name: action(cluster, *step) for name, step in steps.items()})


def test_a_search(cluster, tree):
    hand, right = tree
    ours = ("srun", "--torch-env=cu121", "python", "x.py")
    with batch_job(cluster) as variables:
        assert imported_with(cluster.run(*ours, env=variables)) == right
        figures = measure(cluster, {"search": (ours, variables), "by hand": (hand, variables),
                                    "floor": (("srun", "python", "x.py"), variables)})
    met = [at_most(f"a search / a load by hand, in {unit}",
                   (cost["search"] - cost["floor"]) / (cost["by hand"] - cost["floor"]), 2)
           for unit, cost in zip(("calls", "time"), figures)]
    assert all(met)


def test_a_step_that_inherits_the_choice(cluster, tree):
    hand, right = tree
    ours = ("srun", "python", "x.py")
    with batch_job(cluster, "--torch-env=cu121") as variables:
        assert imported_with(cluster.run(*ours, env=variables)) == right
        plain = {"SLURM_JOB_ID": variables["SLURM_JOB_ID"]}
        job = cluster.run(*hand, env=plain)
        assert imported_with(job) == right and "torch-env" not in job.stderr, job
        _, taken = measure(cluster, {"inherited": (ours, variables), "by hand": (hand, plain)})
    assert at_most("an inheriting step / one that loads by hand, in time",
                   taken["inherited"] / taken["by hand"], 1.1)
