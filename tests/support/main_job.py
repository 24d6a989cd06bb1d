"""The job that the demo shows: an unmodified torch that needs two modules, on a site with no site.lua."""

from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

from . import assets, paths, story
from .cluster import Cluster
from .environments import activated
from .files import call
from .hardware import Machine, NvidiaDriver, two_gpus
from .vendors import NvidiaLibraries

MODULES = "modules: cuda/12.1.1 gcc/14.2.0"


@contextmanager
def hardware_in_place(cluster: Cluster) -> Iterator[None]:
    """Puts the simulated GPUs' files where a driver would, so that no site.lua has to point at them."""
    driver = NvidiaDriver()
    cluster.hardware(Machine([driver, *two_gpus(), NvidiaLibraries(driver.version)]))
    sysroot = cluster.sysroot("node1")
    with ExitStack() as undo:
        undo.callback(call, "ldconfig", "-X")
        for folder, pattern in (("dev", "*"), ("usr/lib64", "libcuda*")):
            for file in (sysroot / folder).glob(pattern):
                call("cp", "--archive", file, f"/{folder}")
                undo.callback(Path("/", folder, file.name).unlink)
        call("ldconfig", "-X")
        call("mount", "--bind", sysroot / "proc/driver", "/proc/driver")
        undo.callback(call, "umount", "/proc/driver")
        yield


@contextmanager
def site(cluster: Cluster) -> Iterator[Path]:
    """Gives the user's environment, which is active."""
    environment = assets.get("story-torch") / "env"
    paths.SITE_LUA.unlink()
    cluster.plugstack("optional", "")
    cluster.modulepath(assets.get("story-modules") / "modulefiles")
    cluster.env.update(activated(environment))
    cluster.write("x.py", story.SCRIPT)
    cluster.write("tune.py", "import torch\nimport transformers\n")
    with hardware_in_place(cluster):
        yield environment
