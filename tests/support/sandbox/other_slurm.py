"""Puts the Slurm that $TORCH_ENV_SLURM names in the place of Debian's. The installation is never changed."""

import os
import re
import shutil
from pathlib import Path

from .. import paths
from ..files import call, symlink

PARTS = ("bin/srun", "bin/sbatch", "bin/salloc", "bin/scancel", "bin/scontrol", "bin/sinfo", "bin/squeue",
         "sbin/slurmctld", "sbin/slurmd", "include/slurm")
ACCOUNTING = ("bin/sacct", "bin/sacctmgr", "sbin/slurmdbd")
SYSTEM = Path("/usr")
# A second view of it, from which it can be put back.
SPARE = Path("/run/other-slurm")


def prefix() -> Path | None:
    named = os.environ.get("TORCH_ENV_SLURM")
    return Path(os.path.abspath(named)) if named else None


def complaint(installation: Path, build: Path) -> str | None:
    """Why the cluster could not run this build on it."""
    for part in PARTS:
        if not (installation / part).exists():
            return f"TORCH_ENV_SLURM must be the prefix of a Slurm, and there is no {installation / part}"
    header = (installation / "include/slurm/slurm_version.h").read_text()
    number = int(re.findall(r"#define SLURM_VERSION_NUMBER\s+(\w+)", header)[0], 16)
    release = f"{number >> 16}.{number >> 8 & 255:02}"
    if f"SLURM_RELEASE:INTERNAL={release}\n" not in (build / "CMakeCache.txt").read_text():
        return f"{build} is not for Slurm {release}: build with -DSLURM_INCLUDE_DIR={installation}/include"
    return None


def mount(installation: Path, root: Path) -> None:
    """At its own path, which its programs have compiled in, and with links from where Debian's would be."""
    if installation == SYSTEM:
        return
    target, upper, work = (root / str(folder).lstrip("/") for folder in
                           (installation, "run/overlay/slurm-upper", "run/overlay/slurm-work"))
    for folder in (target, upper, work):
        folder.mkdir(parents=True, exist_ok=True)
    os.chdir(installation)
    call("mount", "-t", "overlay", "-o",
         f"lowerdir=.,upperdir={os.path.relpath(upper)},workdir={os.path.relpath(work)}", "overlay", target)
    shutil.rmtree(root / "usr/include/slurm")
    for part in (*PARTS, *ACCOUNTING):
        if (installation / part).exists():
            symlink(root / "usr" / part, installation / part)
    call("mount", "--mkdir", "--bind", target, root / SPARE.relative_to("/"))


def uncover(folder: str) -> None:
    """After something has been mounted over a folder that may hold it."""
    if (installation := prefix()) and installation.is_relative_to(folder):
        call("mount", "--mkdir", "--bind", SPARE, installation)


def lacks_accounting() -> bool:
    installation = prefix()
    return installation is not None and not all((installation / part).exists() for part in ACCOUNTING)


def lead_to_our_configuration(installation: Path) -> None:
    """From the folder that it was built to read. SLURM_CONF would not reach a job with --export=NONE."""
    library = next(installation.glob("lib*/**/libslurm.so"))
    files = {file.decode() for file in re.findall(rb"(?<=\0)(/[ -~]+/slurm\.conf)\0", library.read_bytes())}
    [folder] = [Path(file).parent for file in files - {"/run/slurm/conf/slurm.conf"}]
    if folder.exists() and folder != paths.SLURM_ETC:
        call("mount", "--bind", paths.SLURM_ETC, folder)
    elif not folder.exists():
        symlink(folder, paths.SLURM_ETC)
