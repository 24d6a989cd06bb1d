"""Faults to inject into the private cluster. Each lasts for the length of a `with` block."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

import pytest

from . import paths
from .files import call, write
from .leftovers import HOSTS_FOLDERS, own_tmp

needs_fuse = pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="a dead file system needs /dev/fuse")


@contextmanager
def helper_replaced(script: str | None) -> Iterator[None]:
    """Puts lines of shell in the helper's place, or nothing. They find the real one in $real."""
    real = paths.TORCH_ENV.rename(paths.TORCH_ENV.with_name("torch-env.real"))
    try:
        if script is not None:
            write(paths.TORCH_ENV, f"#!/bin/sh\nreal={real}\n{script}\n", 0o755)
        yield
    finally:
        real.replace(paths.TORCH_ENV)


@contextmanager
def dead_file_system(folder: Path) -> Iterator[Path]:
    """A FUSE mount whose server never answers: like a lost NFS server, it blocks whoever looks into it."""
    folder.mkdir()
    with open("/dev/fuse", "r+b", buffering=0) as device:
        options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0,allow_other"
        subprocess.run(["mount", "-i", "-c", "-t", "fuse", "-o", options, "dead", folder], check=True,
                       pass_fds=[device.fileno()])
        try:
            yield folder
        finally:
            device.close()
            call("umount", "--lazy", "-c", folder)


@contextmanager
def unusable_tmp(how: str) -> Iterator[None]:
    """`how` is "full" or "read-only"."""
    with own_tmp("size=4k,mode=1777"):
        for folder in HOSTS_FOLDERS:
            if how == "full":
                Path(folder, "filler").write_bytes(bytes(os.statvfs(folder).f_frsize))
            else:
                call("mount", "-o", "remount,ro", folder)
        yield
