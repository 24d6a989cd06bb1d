"""Ten times the input costs at most ten times the time and the memory."""

import pytest

from support import paths
from support.bench import at_most, command, medians, peak_megabytes
from support.files import write
from support.modules import ModuleTree
from support.wheels import NATIVE, wheel

PYTHON = ("check", "--", "/usr/bin/python3")


def pairs_of_wheels(folder, count):
    for number in range(count):
        minor, patch = number % 10, number // 10
        write(folder / f"torch-2.{minor}.{patch}+cpu-{NATIVE}.whl", "")
        write(folder / f"torchvision-0.{minor + 15}.{patch}+cpu-{NATIVE}.whl", "")
    wheel(folder, "torch", "2.11.0+cpu")
    return ["wheels", "--env=cpu", "--python=3.11", folder], {}


def items_of_data(folder, count):
    write(folder / "table.py", "TABLE = [" + "1," * count + "]\n")
    return [*PYTHON, write(folder / "train.py", "import table, json\n")], {}


def lines_of_python(folder, count):
    return [*PYTHON, write(folder / "train.py", "x = len('a') + 1\n" * count + "import json\n")], {}


def own_modules(folder, count):
    names = [write(folder / f"part{number}.py", "import json\n" * 100).stem for number in range(count)]
    return [*PYTHON, write(folder / "train.py", f"import {', '.join(names)}\n")], {}


def modulefiles(folder, count):
    tree = ModuleTree(folder)
    tree.standard()
    tree.filler(count)
    return ["resolve", "cu121"], {"MODULEPATH": tree.modulepath}


def module_lines(folder, count):
    tree = ModuleTree(folder)
    for number in range(count):
        tree.add(f"tool{number}/1")
    lines = "".join(f"module load tool{number}\n" for number in range(count))
    return ["check", write(folder / "job.sh", f"#!/bin/bash\n{lines}python3 -c pass\n")], {
        "MODULEPATH": tree.modulepath}


def included_files(folder, count):
    for number in range(count):
        nodes = "".join(f"NodeName=r{number}n{rack}[01-64] Gres=gpu:4\n" for rack in range(100))
        write(folder / f"{number}.conf", f"{nodes}Include {number + 1}.conf\n")
    write(folder / f"{count}.conf", "")
    # That is where the plugin's line is looked for.
    return ["list"], {"SLURM_CONF": folder / "0.conf"}


def profiles(folder, count):
    entries = "".join(f"p{number} = {{ cpu = true }},\n" for number in range(count))
    return ["resolve", "--config", write(folder / "site.lua", f"return {{ profiles = {{ {entries} }} }}"),
            "p1"], {}


def variables(folder, count):
    return ["run", "--env=cpu", "true"], {f"NAME{number}": "x" * 100 for number in range(count)}


@pytest.mark.parametrize("grow, few", [
    (pairs_of_wheels, 500), (items_of_data, 2900), (items_of_data, 24000), (lines_of_python, 2900),
    (own_modules, 10), (modulefiles, 1000), (module_lines, 4), (included_files, 90), (profiles, 500),
    (variables, 500)])
def test_growth(cluster, grow, few):
    what = grow.__name__.replace("_", " ")
    actions, memory = {}, []
    for count in (few, 10 * few):
        words, env = grow(paths.APPS / str(count), count)
        user = cluster.as_user(env)
        actions[f"{count} {what}"] = command(paths.TORCH_ENV, *words, **user)
        memory.append(peak_megabytes(paths.TORCH_ENV, *words, **user))
    small, large = medians(actions).values()
    print(f"  {memory[0]:.0f} MB and {memory[1]:.0f} MB")
    assert all([at_most(f"time with ten times the {what}", large / small, 10),
                at_most(f"memory with ten times the {what}", memory[1] / memory[0], 10)])


def test_module_lines_in_bash(cluster):
    """How much of that growth is the module system's own."""
    actions = {}
    for count in (4, 40):
        (_, script), env = module_lines(paths.APPS / str(count), count)
        actions[f"bash, {count} module lines"] = command("bash", script, **cluster.as_user(env))
    small, large = medians(actions).values()
    print(f"  {large / small:8.2f}  bash's time with ten times the module lines")
