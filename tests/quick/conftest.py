"""The fixtures of the quick tests, which need no root, no Slurm and no download."""

import os
import tempfile
from pathlib import Path

import pytest

from support import paths
from support.host import Host, copy_of_the_build
from support.small_site import SmallSite


@pytest.fixture(scope="session")
def program():
    if not paths.LMOD.exists():
        pytest.exit(f"these tests need {paths.LMOD}, from Debian's package lmod", returncode=4)
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="torch-env-") as prefix:
        os.chmod(prefix, 0o755)
        yield copy_of_the_build(Path(prefix).resolve())


@pytest.fixture
def host(program):
    """A user with an empty home, on a node with two NVIDIA GPUs and no modules."""
    with tempfile.TemporaryDirectory(prefix="torch-env-") as root:
        yield Host(program, Path(root).resolve())


@pytest.fixture
def modules(host):
    return host.modules


@pytest.fixture
def small_site(host):
    return SmallSite(host)
