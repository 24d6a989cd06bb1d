"""Runs a command in a minimal Debian system of a given release: for its Slurm, or as a fresh machine."""

import os
import shutil
import sys
from glob import glob
from pathlib import Path

from . import debian, paths
from .files import call

# What lets apt, pip and conda reach from inside what they reach from outside.
NETWORK_FILES = ("/etc/resolv.conf", "/etc/hosts", "/etc/pip.conf", "/etc/apt/apt.conf.d/*[Pp]roxy*",
                 "/usr/local/share/ca-certificates")
CHECKOUT = "/checkout"


def create(release: str, root: Path) -> None:
    print(f"Making Debian {release} in {root} (400 MB to download, 2 GB on disk with its build)", flush=True)
    shutil.rmtree(root, ignore_errors=True)
    root.parent.mkdir(parents=True, exist_ok=True)
    # In a namespace of its own, so that an interrupted debootstrap leaves nothing mounted.
    call("unshare", "--mount", "debootstrap", "--variant=minbase", release, root, debian.mirror())
    for file in [file for pattern in NETWORK_FILES for file in glob(pattern)]:
        call("cp", "--recursive", "--dereference", "--parents", file, root)


def enter(root: Path) -> None:
    """By pivot_root: the cluster makes namespaces of its own, which a chroot would not survive."""
    call("mount", "--bind", root, root)
    for shared in ("dev", "sys"):
        call("mount", "--rbind", f"/{shared}", root / shared)
    call("mount", "-t", "proc", "proc", root / "proc")
    call("mount", "--mkdir", "--bind", "-o", "ro", paths.CHECKOUT, f"{root}{CHECKOUT}")
    os.chdir(root)
    call("pivot_root", ".", "mnt")
    call("umount", "--lazy", "/mnt")
    os.chdir(CHECKOUT)


def main(release: str, *command: str) -> None:
    root = paths.real_cache() / "systems" / release
    if os.getpid() != 1:
        made = root.with_suffix(".done")
        if not made.exists():
            create(release, root)
            made.touch()
        os.execvp("unshare", ["unshare", "--mount", "--pid", "--fork", "--kill-child", sys.executable, "-m",
                              "support.other_debian", release, *command])
    enter(root)
    kept = {name: value for name, value in os.environ.items()
            if name not in ("TORCH_ENV_CACHE", "TORCH_ENV_SLURM", "PYTHONPATH", "TMPDIR")
            and not name.startswith("LC_")}
    inside = {"PATH": "/usr/local/bin:/usr/bin:/usr/sbin", "TORCH_ENV_BUILD": "/build", "LANG": "C.UTF-8"}
    # The shell stays, as the first process, to reap orphans.
    os.execve("/bin/bash", ["bash", "-c", '"$@"; exit', "bash", *command], {**kept, **inside})


if __name__ == "__main__":
    main(*sys.argv[1:])
