"""An x86-64 node is given what was made for aarch64."""

import json
import platform
from pathlib import Path

import pytest


def test_an_environment_made_on_aarch64_is_named_as_such(cluster, asset):
    if Path("/proc/sys/fs/binfmt_misc/qemu-aarch64").exists():
        pytest.skip("this machine emulates aarch64 programs")
    job = cluster.srun("--torch-env=cpu", asset("arm64-torch") / "venv/bin/python", "-c", "import torch")
    cluster.assert_refused(job, "python.cannot-execute")
    assert f"built for aarch64, and this node is {platform.machine()}" in job.stderr


def test_pypis_real_aarch64_wheel_is_seen_to_be_cpu_only(cluster, asset):
    def survey(profile):
        folder = asset("arm64-torch")
        job = cluster.torch_env("wheels", "--env", profile, "--json", "--machine", "aarch64", "--python",
                                folder / "venv/bin/python", folder / "wheels")
        return json.loads(job.stdout)["files"][0]

    assert survey("cu121")["reason"] == "is a CPU-only build, and the profile is for CUDA 12.1"
    assert survey("cpu")["status"] == "picked"
