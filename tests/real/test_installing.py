"""The packages, and the main job run from an installation outside the checkout."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support import paths, story
from support.cluster import admin
from support.files import call, output, write

SLURM = "slurm-wlm-basic-plugins"


@pytest.fixture
def release():
    return re.search(r"\d\d\.\d\d", admin("srun", "--version"))[0]


def package(kind, folder):
    """Made on the host, where the build is."""
    call("nsenter", f"--mount={paths.HOST_NAMESPACES}/mnt", "cpack", "-G", kind.upper(), "--config",
         paths.BUILD.readlink() / "CPackConfig.cmake", "-B", paths.on_the_host(folder))
    [made] = folder.glob(f"*.{kind}")
    return made


@pytest.fixture
def dpkg(cluster):
    """dpkg with a database of the cluster's own, which claims the Slurm version that it is given."""
    def run(slurm_version, *arguments):
        database = cluster.work / f"dpkg-{slurm_version}"
        if not database.exists():
            others = [entry for entry in Path("/var/lib/dpkg/status").read_text().strip().split("\n\n")
                      if not entry.startswith((f"Package: {SLURM}\n", "Package: torch-env\n"))]
            slurm = (f"Package: {SLURM}\nStatus: install ok installed\nArchitecture: all\n"
                     f"Version: {slurm_version}")
            write(database / "status", "\n\n".join([*others, slurm, ""]))
            for folder in ("info", "updates"):
                (database / folder).mkdir()
            write(database / "info/format", "1\n")
        return subprocess.run(["dpkg", f"--admindir={database}", "--log=/dev/null", "--path-include=*",
                               *arguments],
                              text=True, capture_output=True)
    return run


def test_the_deb_runs_the_main_job_once_it_is_enabled(cluster, asset, dpkg, release):
    deb = package("deb", cluster.work)
    assert f"slurm{release}" in deb.name
    story.set_up(cluster, asset("site-built"))
    cluster.plugstack(None)
    before = sorted(Path("/etc").rglob("*"))

    for other in ("21.08.8", "99.05.0"):
        assert f"depends on {SLURM}" in dpkg(other, "--install", deb).stderr
    installed = dpkg(f"{release}.8-4", "--install", deb)
    assert installed.returncode == 0, installed.stderr[-2000:]
    assert sorted(Path("/etc").rglob("*")) == before
    assert "--torch-env" not in cluster.run("srun", "--help").stdout

    call("mount", "-t", "tmpfs", "hidden", paths.PREFIX)
    try:
        line = Path("/usr/share/torch-env/etc/plugstack.conf").read_text()
        write(paths.SLURM_ETC / "plugstack.conf", line)
        job = cluster.srun("--torch-env=cu121", "python", "x.py")
        assert job.code == 0 and story.SCRIPT_RAN in job.stdout, job
        assert Path("/usr/share/man/man1/torch-env.1").exists()

        assert dpkg(f"{release}.8-4", "--purge", "torch-env").returncode == 0
        assert not Path("/usr/share/torch-env").exists() and not shutil.which("torch-env", path="/usr/bin")
        assert cluster.srun("true").code == 0
    finally:
        call("umount", paths.PREFIX)


def test_the_rpm_is_tied_to_the_release_and_does_not_enable_itself(cluster, release):
    rpm = package("rpm", cluster.work)

    def query(what):
        return output("rpm", "--dbpath", cluster.work / "rpmdb", "--query", "--package", what,
                      rpm).splitlines()

    assert {f"slurm >= {release}", f"slurm < {release}.999"} <= set(query("--requires"))
    assert not any("stdc++" in need or "python" in need for need in query("--requires"))
    assert {"/usr/bin/torch-env", "/usr/lib/slurm/torch_env.so"} <= set(query("--list"))
    assert all(file.startswith("/usr/") for file in query("--list")) and query("--scripts") == []
