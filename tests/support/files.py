"""Writing files and running tools, each in one call."""

import os
import shutil
import subprocess
from pathlib import Path


def call(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL)


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL)


def variables_in(listing: str) -> dict[str, str]:
    """Of what `env -0` prints."""
    return dict(entry.split("=", 1) for entry in listing.split("\0") if entry)


def write(path: Path, content: str | bytes, mode: int = 0o644) -> Path:
    """Replaces the file instead of editing it, so that other hard links to it keep their content."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    path.chmod(mode)
    return path


def symlink(path: Path, target: str | Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)
    return path


def link_tree(source: Path, destination: Path) -> Path:
    """Merges `source` into `destination` by hard links: a variant of gigabytes costs nothing."""
    destination.mkdir(parents=True, exist_ok=True)
    call("cp", "-alT", "--remove-destination", source, destination)
    return destination


def empty(folder: Path) -> None:
    for entry in os.scandir(folder):
        if entry.is_dir(follow_symlinks=False):
            shutil.rmtree(entry.path)
        else:
            os.unlink(entry.path)
