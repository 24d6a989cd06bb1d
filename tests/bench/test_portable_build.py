"""The portable program beside the system's build, a researcher's first minute, and an admin's rebuild."""

import shutil
import time

from support import main_job, paths, portable, story
from support.bench import ROUNDS, at_most, command, medians
from support.manual import GPU

JOBS = {"check": ("check", "--env", "cu121", "--", "python", "x.py"), "node": ("node",),
        "start": ("--version",)}


def test_it_is_no_slower(cluster):
    programs = {"system": paths.TORCH_ENV, "portable": portable.tree(paths.APPS / "tree") / "bin/torch-env"}
    met = []
    with main_job.site(cluster):
        for job, arguments in JOBS.items():
            taken = medians({name: command(program, *arguments, **cluster.as_user())
                             for name, program in programs.items()}, 3 * ROUNDS)
            # Most of a check is Lmod's and Python's time, which varies by more than the builds differ.
            met.append(at_most(f"portable / system, {job}", taken["portable"] / taken["system"], 1.03))
    assert all(met)


def test_from_the_wheel_to_the_end_of_the_main_job(cluster):
    wheel = portable.wheel()
    with main_job.site(cluster):
        cluster.plugstack(None)
        start = time.monotonic()
        job = cluster.run("bash", "-ec", f"/usr/bin/python3 -m venv ~/te; ~/te/bin/pip install {wheel}; "
                                         f"srun {GPU} ~/te/bin/torch-env run --env cu121 -- python x.py")
        taken = time.monotonic() - start
    assert story.SCRIPT_RAN in job.stdout, job
    print()
    assert at_most("seconds to make a venv, install the wheel and run the main job", taken, 60)


def test_the_plugin_builds_in_seconds_with_gcc_8(cluster, asset):
    tools = asset("gcc8") / "bin/x86_64-conda-linux-gnu"
    source = portable.tree(paths.APPS / "tree") / "share/torch-env/plugin/spank"
    shutil.copytree("/usr/include/slurm", paths.APPS / "slurm/include/slurm")
    make = command("make", "-C", source, f"SLURM={paths.APPS}/slurm", f"CC={tools}-gcc", f"CXX={tools}-g++")
    assert at_most("seconds to build the plugin alone", medians({"make": make}, 3)["make"], 20)
