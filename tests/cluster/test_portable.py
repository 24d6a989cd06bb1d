"""The binaries on a node with an old libstdc++, and an x86-64 node given what was made for aarch64."""

import json
import platform
import shutil
from pathlib import Path

import pytest

from support import paths
from support.files import call, output, symlink


@pytest.mark.parametrize("binary", [paths.TORCH_ENV, paths.PLUGIN])
def test_the_binaries_ask_for_no_cxx_runtime(cluster, binary):
    dynamic = output("readelf", "--dynamic", "--version-info", binary)
    assert "libc.so.6" in dynamic
    assert not any(name in dynamic for name in ("libstdc++", "libgcc_s", "GLIBCXX", "CXXABI"))


def test_a_job_runs_on_a_node_whose_libstdcxx_is_gcc_7s(cluster, modules, asset):
    modules.standard()
    default, saved = Path("/usr/lib64/libstdc++.so.6").resolve(), cluster.work / "saved"
    shutil.move(default, saved)
    try:
        symlink(default, asset("gcc7-libstdcxx") / "lib/libstdc++.so.6")
        cxx_program = cluster.srun("cmake", "--version")
        assert "GLIBCXX_3.4.2" in cxx_program.stderr, "the node's library is not gcc 7's"
        job = cluster.srun("--gres=gpu:1", "--torch-env=cu121", "printenv", "LOADEDMODULES")
        assert job.code == 0 and "gcc/11.3.0" in job.stdout, job
    finally:
        default.unlink()
        shutil.move(saved, default)
        call("ldconfig", "-X")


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
