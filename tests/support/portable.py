"""What scripts/portable makes, for tests in the cluster."""

import os
from functools import cache
from pathlib import Path

from . import paths
from .files import call

# The cluster has no network, so whatever downloads runs outside it.
ON_THE_HOST = ("nsenter", f"--net={paths.HOST_NAMESPACES}/net", f"--mount={paths.HOST_NAMESPACES}/mnt")


@cache
def dist(machine: str) -> Path:
    """Built now, beside the build under test, unless TORCH_ENV_DIST names a folder under /var that has it."""
    if named := os.environ.get("TORCH_ENV_DIST"):
        return Path(named)
    folder = paths.SCRATCH.resolve() / "dist"
    toolchains = os.environ.get("TORCH_ENV_TOOLCHAINS") or paths.on_the_host(paths.CACHE) / "toolchains"
    call(*ON_THE_HOST, "env", f"TORCH_ENV_DIST={paths.on_the_host(folder)}",
         f"TORCH_ENV_BUILD={paths.BUILD.readlink()}", f"TORCH_ENV_TOOLCHAINS={toolchains}",
         (paths.HOST_NAMESPACES / "checkout").readlink() / "scripts/portable", machine)
    return folder


def wheel(machine: str = "x86_64") -> Path:
    [file] = dist(machine).glob(f"*_{machine}.whl")
    return file


def archive(machine: str = "x86_64") -> Path:
    [file] = dist(machine).glob(f"*-{machine}.tar.gz")
    return file


def tree(folder: Path, machine: str = "x86_64") -> Path:
    """Unpacks it as `folder`."""
    folder.mkdir(parents=True)
    call("tar", "--extract", "--strip-components=1", "--file", archive(machine), "--directory", folder)
    return folder
