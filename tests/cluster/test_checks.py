"""The checks whose cases need Slurm, root or another Python. The others' are in tests/quick."""

import json
import platform
import re
from contextlib import ExitStack

from support import facts
from support.cases import Case, cases
from support.files import call
from support.manual import CPU, check, venv
from support.nodes import Verdict
from support.submission import offer
from support.tiny_torch import global_deps, tiny_torch
from support.user import Job
from support.wheels import wheel

IMPORT = ("-c", "import torch")


def on_the_nodes(cluster, modules, words="", partition="gpu", has_facts=True, **system):
    """A command about a partition, whose nodes are like this machine but for `system`."""
    modules.standard()
    python, site = venv(cluster)
    global_deps(tiny_torch(site), flags=["-Wl,-z,execstack"])
    wheel(cluster.work / "house", "torch", "2.3.0+cu121", cuda="12.1")
    if has_facts:
        facts.collect(cluster)
        facts.edit(lambda _, stored: stored.update(system))
    command, *rest = words.split() or ("check", python, *IMPORT)
    return Verdict(cluster.torch_env(command, "--json", "--env=cu121", "--partition", partition, *rest,
                                     env={"TORCH_CUDA_ARCH_LIST": "8.0"}))


BUILD = {"words": "check --build"}
# Then a real import confirms the prediction.
REFUSES_HERE = tuple(map(int, platform.libc_ver()[1].split("."))) >= (2, 41)

test_partition = cases(
    on_the_nodes,
    Case(f"{'error' if REFUSES_HERE else 'warning'} library.executable-stack",
         {"glibc": "2.41"}, {"glibc": "2.40"}, shows="glibc 2.41"),
    Case("error build.partition", {"partition": "gup"}, BUILD, shows="gup"),
    Case("warning build.partition", {"has_facts": False}, BUILD),
    Case("warning build.architecture", {"elf_machine": 183}, BUILD, shows="the nodes are aarch64"),
    Case("warning wheelhouse.partition", {"has_facts": False}, {"words": "wheels house"}),
)


def on_a_mount(cluster, option="exec"):
    python, site = venv(cluster)
    lib = tiny_torch(site) / "lib"
    with ExitStack() as stack:
        call("mount", "--bind", "-o", option, lib, lib)
        stack.callback(call, "umount", lib)
        return check(cluster, python, *IMPORT)


test_mount = cases(on_a_mount, Case("error library.noexec", {"option": "noexec"}, shows="python_says"))


def with_python(cluster, asset, release="3.13"):
    python = (asset("python2") / "usr/bin/python2.7" if release == "2.7"
              else asset("pythons") / release / "bin/python")
    return check(cluster, python, cluster.write("x.py", "def f(a: int | None): pass\n"))


test_python = cases(
    with_python,
    Case("warning python.too-old", {"release": "2.7"}, shows="Python 2.7"),
    Case("error script.annotation", {"release": "3.8"}, fix="from __future__ import annotations"),
)


def submitted(cluster, site="", options=()):
    """Only sbatch gives these findings, and only as text. Neither needs node facts."""
    cluster.site(site)
    job = offer(cluster, CPU, *options)
    said = re.findall(r"(error|warning)\[(.*?)\]", job.stderr)
    if "added --gres=gpu:1" in job.stderr:  # a note, which shows no id
        said.append(("note", "profile.default-gres"))
    report = {"verdict": job.logged[-1]["verdict"],
              "not_checked": [{"what": name, "reason": ""} for name in job.logged[-1]["not_checked"]
                              if name != "submission"],  # which only says that there are no facts
              "findings": [{"severity": severity, "id": name} for severity, name in said]}
    return Verdict(Job(job.code, json.dumps(report), job.stderr))


test_submission = cases(
    submitted,
    Case("error profile.heterogeneous", {"options": (":", "--torch-env=none")}, {"options": (":", CPU)}),
    Case("note profile.default-gres", {"options": ()},
         {"site": 'profiles = { cpu = { default_gres = "gpu:1" } }', "options": ("--gres=none",)}),
)
