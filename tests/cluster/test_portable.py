"""The binaries on a node with an old libstdc++."""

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
