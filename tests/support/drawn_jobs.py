"""Draws a module tree and a job script, and holds that what runs without the option runs with it."""

import logging
import random
from dataclasses import dataclass, field

from . import paths, rivals, tripwires
from .cluster import Cluster
from .jobs import unread_script
from .modules import Module, ModuleTree
from .user import Job

SYSTEMS = ("lmod-lua", "lmod-tcl", "environment-modules")
COMMANDS = ("python train.py", "srun python train.py", "srun bash -c 'python train.py'",
            "echo 'python train.py' | srun bash", "echo train.py | srun xargs python")


def use_system(cluster: Cluster, modules: ModuleTree, system: str) -> None:
    modules.syntax = "lua" if system == "lmod-lua" else "tcl"
    if system == "environment-modules":
        tripwires.use_environment_modules(cluster)


@dataclass
class Draw:
    cluster: Cluster
    modules: ModuleTree
    dice: random.Random
    toolkits: dict[str, Module] = field(default_factory=dict)  # by version
    gateway: list[str] = field(default_factory=list)  # what makes them visible

    def maybe(self, chance: float = 0.5) -> bool:
        return self.dice.random() < chance

    def exclude(self, module: Module, family: str, *rival_names: str) -> None:
        way = self.dice.choice(["nothing", "family", "conflict"])
        if way == "family":
            module.command("family", family)
        for name in rival_names if way == "conflict" else ():
            module.command("conflict", name)

    def tree(self) -> None:
        gcc = self.modules.gcc("11.3.0")
        for compiler in (gcc, self.modules.gcc("9.5.0"), self.modules.add("intel/2023")):
            self.exclude(compiler, "compiler", "gcc", "intel")
        under = gcc if self.maybe(0.25) else None
        self.gateway = [gcc.name] if under else []
        if self.maybe(0.1):
            return
        for version in ("11.8.0", "12.1.1", "12.4.1"):
            stem = "cuda" if version == "12.1.1" or self.maybe() else "cudatoolkit"
            self.toolkits[version] = rivals.toolkit(self.modules, f"{stem}/{version}", under=under)
            self.exclude(self.toolkits[version], "cuda", "cuda", "cudatoolkit")
        if self.maybe():
            cudnn = self.modules.cudnn("8.9.7", under=under)
            if self.maybe():
                cudnn.command("prereq", "cuda/12.1.1")

    def wheel(self) -> tuple[list[str], list[str]]:
        """Like site_torch, gives the modules that the job loads, and its lines after that."""
        folder = rivals.torch_for(self.cluster, "wheel", self.dice.choice(["12.1.1", "12.4.1"]),
                                  self_contained=True)
        own = [*self.gateway, self.toolkits["12.4.1"].name] if self.toolkits and self.maybe(0.3) else []
        return own, [f"export PATH={folder}:$PATH", *["unset LD_LIBRARY_PATH"] * self.maybe(0.3)]

    def site_torch(self) -> tuple[list[str], list[str]]:
        version, cuda = self.dice.choice(list(self.toolkits.items()))
        way = self.dice.choice(["conflict", "runpath", "if absent", "prereq", "load", "no module"])
        folder = rivals.torch_for(self.cluster, "site", version,
                                  runpath=cuda.prefix / "lib64" if way == "runpath" else None)
        if way == "no module":
            return [*self.gateway, cuda.name], [f"export PATH={folder}:$PATH"]
        pytorch = self.modules.add("pytorch/2.4", prefix=self.modules.prefix("empty"))
        pytorch.command("prepend_path", "PATH", folder)
        if way == "conflict":
            pytorch.command("conflict", "cuda")
            pytorch.command("prepend_path", "LD_LIBRARY_PATH", cuda.prefix / "lib64")
        elif way == "if absent":
            rivals.load_if_absent(pytorch, cuda.name)
        elif way != "runpath":
            pytorch.command(way, cuda.name)
        return [*self.gateway, *[cuda.name] * (way == "prereq"), pytorch.name], []

    def job(self) -> tuple[str, str]:
        """What the user does before submitting, and the script."""
        wanted, after = self.site_torch() if self.toolkits and self.maybe(0.6) else self.wheel()
        if not self.gateway and self.maybe(0.3):
            wanted.insert(0, self.dice.choice(["intel/2023", "gcc/9.5.0"]))
        loads = [f"module load {name}" for name in wanted]
        before = [f"export {setting}" for setting in ("LMOD_DISABLE_SAME_NAME_AUTOSWAP=yes",
                                                      "LMOD_AUTO_SWAP=no") if self.maybe()]
        start = self.dice.choice(["nothing", "nothing", "purge", "all before", "other cuda, purge"])
        if start == "all before":
            before, loads = before + loads, []
        elif start == "other cuda, purge" and self.toolkits:
            other = self.dice.choice(list(self.toolkits.values()))
            before += [f"module load {name}" for name in (*self.gateway, other.name)]
        lines = ["module purge"] * ("purge" in start) + loads + after
        # By policy, a site without CUDA refuses a script in which it cannot see a torch that needs none.
        commands = self.dice.sample(COMMANDS if self.toolkits else COMMANDS[:2], self.dice.choice([1, 2]))
        if self.toolkits and self.maybe(0.4):
            lines.insert(self.dice.randint(0, len(lines)), str(unread_script(self.cluster)))
        lines += commands + ["srun hostname >/dev/null"] * self.maybe()
        return "\n".join(before), "\n".join(["#!/bin/bash", "set -e", *lines, ""])


def submit(cluster: Cluster, before: str, options: str) -> Job:
    for name in ("out", "err"):
        cluster.write(name, "")
    job = cluster.shell(f"set -e\n{before}\nsbatch --gres=gpu:1 -o out -e err {options} job.sh")
    job.stdout = (cluster.work / "out").read_text()
    job.stderr += (cluster.work / "err").read_text()
    return job


def hold_the_invariant(cluster: Cluster, seed: int) -> None:
    """Draws until a job runs without the option. With it, its torch must load the very same libraries."""
    dice = random.Random(seed)
    for _ in range(5):
        draw = Draw(cluster, ModuleTree(paths.APPS), dice)
        use_system(cluster, draw.modules, SYSTEMS[seed % len(SYSTEMS)])
        draw.tree()
        before, script = draw.job()
        cluster.write("job.sh", script)
        without = submit(cluster, before, "")
        if without.state == "COMPLETED":
            break
        cluster.reset()
    logging.info("%s\n%s", before, script)
    assert without.state == "COMPLETED" and "torch on /" in without.stdout, without
    for mode in ("warn", "enforce"):
        job = submit(cluster, before, f"--torch-env=cu121 --torch-check={mode}")
        assert (job.state, job.stdout) == ("COMPLETED", without.stdout), f"{mode}: {before}\n{script}\n{job}"
