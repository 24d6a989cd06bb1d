"""Python environments for assets: venvs filled from PyPI, conda environments, and cheap variants of both."""

import os
import shutil
import tempfile
import venv
from pathlib import Path

from . import assets, paths
from .files import call, link_tree, write


def create_venv(folder: Path) -> None:
    call("/usr/bin/python3", "-m", "venv", folder)


def bare_venv(folder: Path) -> Path:
    """One with no packages, of the Python that runs the tests. Gives its site-packages."""
    venv.create(folder, symlinks=True)
    return site_packages(folder)


def pip(prefix: Path, verb: str, *arguments: str | Path) -> None:
    """Takes what is named and none of its dependencies, so that every version is pinned."""
    call(prefix / "bin/python", "-I", "-m", "pip", verb, "--no-deps", "--no-cache-dir",
         "--disable-pip-version-check", *arguments)


def pip_install(prefix: Path, *arguments: str | Path) -> None:
    pip(prefix, "install", *arguments)


def create_conda(folder: Path, *specifications: str) -> None:
    folder.rmdir()
    # The solver picks a CUDA build only for a machine that seems to have a driver.
    call("env", "CONDA_OVERRIDE_CUDA=12.4", assets.get("micromamba") / "bin/micromamba", "create", "--yes",
         "--root-prefix", paths.CACHE / "conda", "--prefix", folder, "--override-channels", "--channel",
         "conda-forge", *specifications)


def copy_libstdcxx(gcc: str, folder: Path) -> None:
    """conda-forge's, of that release of gcc."""
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as temporary:
        environment = Path(tempfile.mkdtemp(dir=temporary))
        create_conda(environment, f"libstdcxx-ng={gcc}")
        for library in environment.glob("lib/libstdc++.so*"):
            shutil.copy(library, folder, follow_symlinks=False)


def site_packages(environment: Path) -> Path:
    return next(environment.glob("lib/python3.*/site-packages")).resolve()


def variant(source: Path, destination: Path) -> Path:
    """A hard-linked copy whose scripts start its own Python. Replace its files; never edit them in place."""
    link_tree(source, destination)
    old, new = os.fsencode(source), os.fsencode(destination)
    for script in (destination / "bin").iterdir():
        if not script.is_symlink() and script.is_file() and script.stat().st_size < 20_000:
            text = script.read_bytes()
            if old in text and b"\0" not in text:
                text = text.replace(f"({source.name}) ".encode(), os.fsencode(f"({destination.name}) "))
                write(script, text.replace(old, new), script.stat().st_mode)
    return destination


def activated(environment: Path) -> dict[str, str]:
    """The variables that activating the environment changes."""
    marker = "CONDA_PREFIX" if (environment / "conda-meta").is_dir() else "VIRTUAL_ENV"
    return {marker: str(environment), "PATH": f"{environment}/bin:/usr/local/bin:/usr/bin:/bin"}
