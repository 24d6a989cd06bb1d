"""A site in a temporary folder of this machine, for the tests that need neither Slurm nor root."""

import os
import shutil
from functools import cache
from pathlib import Path
from typing import Any, Sequence

from . import paths
from .files import output, variables_in, write
from .hardware import Machine, Part
from .modules import ModuleTree
from .user import Job, User

NOBODY = 65534


def copy_of_the_build(prefix: Path) -> Path:
    """The program, where any user can reach it."""
    shutil.copytree(paths.HOST_BUILD / "share", prefix / "share",
                    ignore=shutil.ignore_patterns("__pycache__"))
    (prefix / "bin").mkdir()
    return Path(shutil.copy(paths.HOST_BUILD / "bin/torch-env", prefix / "bin"))


@cache
def lmod_variables(home: Path = paths.LMOD.parents[1]) -> dict[str, str]:
    """What Lmod adds to a login shell, the function `module` among them."""
    variables = variables_in(output("env", "-i", "bash", "-c", f". {home}/init/bash; env -0"))
    return {name: value for name, value in variables.items() if name.startswith(("LMOD_", "BASH_FUNC_"))}


class Host(User):
    """Nothing of the machine's own Slurm, modules, site.lua or accelerators reaches the commands."""

    def __init__(self, program: Path, root: Path) -> None:
        # Root may open any device file, and its code counts as the system's.
        super().__init__(program, root / "home", NOBODY if os.geteuid() == 0 else None)
        self.root = root
        self.work, self.apps, self.site_lua = root / "work", root / "apps", root / "site.lua"
        self.sysroot, self.topology = root / "node/sysroot", root / "node/topology.xml"
        self.modules = ModuleTree(self.apps)
        for folder in (self.home, self.work, self.modules.modulepath, root / "tmp"):
            folder.mkdir(parents=True)
        self.env = {
            "HOME": str(self.home), "PATH": f"{program.parent}:/usr/bin:/bin", "LANG": "C.UTF-8",
            "TMPDIR": str(root / "tmp"), "TORCH_ENV_CONFIG": str(self.site_lua),
            "SLURM_CONF": str(write(root / "slurm.conf", "")), "MODULEPATH": str(self.modules.modulepath),
            "TORCH_ENV_SITE_ROOT": str(self.apps), **lmod_variables()}
        self.site("")
        self.hardware(Machine())

    def site(self, fields: str) -> None:
        own = f'sysroot = "{self.sysroot}", topology = "{self.topology}", syslog = false,'
        write(self.site_lua, f"return {{ {own}\n{fields}\n}}\n")

    def hardware(self, parts: Sequence[Part] | Machine) -> None:
        (parts if isinstance(parts, Machine) else Machine(parts)).write(self.root / "node")

    def run(self, *command: str | Path, **options: Any) -> Job:
        if self.uid is not None:  # so that the files are the user's whoever runs the tests
            for path in (self.root, *self.root.rglob("*")):
                os.lchown(path, self.uid, self.uid)
        return super().run(*command, **options)

    def shell(self, script: str, **options: Any) -> Job:
        """Runs lines of bash, which has `module`."""
        return self.run("bash", "-c", script, **options)
