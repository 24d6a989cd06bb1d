"""The cluster's root file system: the host's /usr and /etc under overlays, and folders of its own."""

import os
from pathlib import Path

from .. import assets, paths
from ..files import call, symlink, write
from . import other_slurm

SHARED_WITH_HOST = ("sys", "var")


def devices(folder: Path) -> None:
    """The host's common devices and no more: the cluster's jobs must not reach the host's /dev/log."""
    for name in ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "fuse", "pts",
                 "fd", "stdin", "stdout", "stderr"):
        host, own = Path("/dev") / name, folder / name
        if host.is_symlink():
            symlink(own, host.readlink())
        elif host.is_dir():
            own.mkdir()
            call("mount", "--rbind", host, own)
        elif host.exists():
            os.mknod(own, host.stat().st_mode, host.stat().st_rdev)
            own.chmod(host.stat().st_mode & 0o777)


def enter(folder: Path) -> None:
    """Builds the root in `folder` and moves this mount namespace into it."""
    root = folder / "root"
    root.mkdir()
    call("mount", "-t", "tmpfs", "-o", "mode=755", "cluster", root)

    def place(path: str | Path) -> Path:
        target = root / str(path).lstrip("/")
        target.mkdir(parents=True, exist_ok=True)
        return target

    for name in ("usr", "etc"):
        # Relative to the packages, since the cache's path may hold the separators of mount options.
        os.chdir(assets.folder("slurm"))
        upper, work = (os.path.relpath(place(f"run/overlay/{name}-{role}")) for role in ("upper", "work"))
        lower = f"/{name}:{name}" if other_slurm.prefix() == other_slurm.SYSTEM else f"{name}:/{name}"
        call("mount", "-t", "overlay", "-o", f"lowerdir={lower},upperdir={upper},workdir={work}",
             "overlay", place(name))
    for entry in Path("/").iterdir():
        if entry.is_symlink() and str(entry.readlink()).startswith("usr/"):
            symlink(root / entry.name, entry.readlink())
    for name in SHARED_WITH_HOST:
        call("mount", "--rbind", f"/{name}", place(name))
    devices(place("dev"))
    # Not the host's: clusters that run at once have the same user, and the same job ids.
    for name in ("tmp", "dev/shm"):
        temporary = folder / Path(name).name
        temporary.mkdir()
        temporary.chmod(0o1777)
        call("mount", "--bind", temporary, place(name))
    call("mount", "--bind", paths.real_cache(), place(paths.CACHE))
    call("mount", "--bind", "-o", "ro", paths.CHECKOUT, place(paths.SOURCE))
    call("mount", "--bind", folder / "prefix", place(paths.PREFIX))
    if installation := other_slurm.prefix():
        other_slurm.mount(installation, root)
    call("mount", "-t", "proc", "proc", place("proc"))
    for own in (paths.APPS, paths.HOME, paths.NODES, paths.LOGS, Path("/root")):
        place(own)
    symlink(root / paths.SCRATCH.relative_to("/"), paths.CACHE / "runs" / folder.name)
    write(root / "etc/hostname", "login\n")

    os.chdir(root)
    call("pivot_root", ".", place("run/old-root"))
    os.chdir("/")
    call("umount", "--lazy", "/run/old-root")
