"""What is done only for the machine itself, and so by no test that gives a sysroot.

The simulated files are mounted over the real ones, in a mount namespace of the one command.
"""

import os
import stat
import subprocess

import pytest

from support.manual import venv
from support import paths
from support.cases import Case, cases
from support.cluster import Job
from support.files import write
from support.hardware import Machine, NvidiaDriver, NvidiaGpu
from support.nodes import PROFILES, Verdict, stand_in_torch
from support.vendors import libcuda

ADDRESS = "0000:17:00.0"
MOUNTS = ('for place in proc/driver sys/bus/pci/devices dev; do mount --bind "$0/$place" /$place || exit; '
          'done; exec "$@"')


def as_the_node(cluster, *command, device=0x20B0, **env):
    Machine([NvidiaDriver(), NvidiaGpu(minor=0, address=ADDRESS, package=0, device=device)]).write(
        cluster.work / "machine")
    root = cluster.work / "machine/sysroot"
    os.mknod(root / "dev/null", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    write(paths.SITE_LUA, f"return {{ {PROFILES} }}")
    done = subprocess.run(["unshare", "--mount", "sh", "-c", MOUNTS, root, paths.TORCH_ENV, "check", "--json",
                           "--env=nvidia", "--skip=library,torch", "--", *command],
                          env={"PATH": f"{cluster.work}/bin:/usr/bin:/bin", **env}, cwd=cluster.work,
                          capture_output=True, text=True, timeout=60)
    return Verdict(Job(done.returncode, done.stdout, done.stderr))


@pytest.fixture
def job(cluster):
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0+cu121", cuda="12.1", architectures="sm_80 sm_90")
    libcuda(cluster.work / "driver", "535.216.03")
    return python, "-c", "import torch"


def judge(cluster, job, searched="driver"):
    return as_the_node(cluster, *job, LD_LIBRARY_PATH=str(cluster.work / searched))


test_driver = cases(judge, Case("warning driver.no-library", {"searched": "elsewhere"}, shows="libcuda.so.1"))


def test_nvidia_smi_is_asked_about_an_unknown_gpu(cluster, job):
    cluster.write("bin/nvidia-smi", f"#!/bin/sh\necho '0000{ADDRESS}, 13.0'\n", 0o755)
    found = as_the_node(cluster, *job, device=0x3F00, LD_LIBRARY_PATH=str(cluster.work / "driver"))
    assert found.said == "error driver.architecture", found.job


def test_nvidia_smi_is_not_waited_for(cluster, job):
    cluster.write("bin/nvidia-smi", "#!/bin/sh\nexec sleep 600\n", 0o755)
    found = as_the_node(cluster, *job, device=0x3F00, LD_LIBRARY_PATH=str(cluster.work / "driver"))
    assert found.said == "" and "nvidia-smi" in found.not_checked, found.job
