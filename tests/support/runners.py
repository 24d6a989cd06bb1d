"""Projects that the real uv, pixi, Poetry and conda run, around the miniature torch."""

import io
import json
import tarfile
from dataclasses import dataclass
from pathlib import Path

from . import assets, paths, tripwires
from .cluster import Cluster
from .environments import bare_venv, site_packages
from .files import call, symlink, write
from .libraries import shared_library
from .manual import check
from .modules import ModuleTree
from .nodes import Verdict
from .tiny_torch import global_deps, tiny_torch
from .user import User
from .wheels import wheel

ASSETS = {"uv": "runners", "pixi": "runners", "poetry": "runners", "mamba": "runners", "conda": "miniforge",
          "micromamba": "micromamba"}
SCRIPT = "import sys, torch\nprint(sys.prefix)\n"
PYPROJECT = """[project]
name = "project"
version = "1"
requires-python = ">=3.9"
dependencies = ["dep==1.0"]
[tool.poetry]
package-mode = false
[tool.uv]
no-index = true
find-links = ["wheels"]
"""
PIXI = """[workspace]
channels = ["{channel}"]
platforms = ["linux-64"]
[dependencies]
dep = "==1.0"
[tasks]
train = "python 'x.py' --epochs 2"
[feature.other.tasks]
elsewhere = {{ cmd = "python ../x.py", cwd = "wheels" }}
[environments]
other = ["other"]
"""


@dataclass
class Project:
    run: list[str]
    prefix: Path

    @property
    def site(self) -> Path:
        return site_packages(self.prefix)


def conda_like(prefix: Path) -> Path:
    """A folder that conda takes for an environment, with the system's Python. Gives its site-packages."""
    write(prefix / "conda-meta/history", "")
    return bare_venv(prefix)


def self_contained_torch(site: Path) -> None:
    """It needs a function that only its own nvJitLink has."""
    shared_library(site / "nvidia/all/lib", "libnvJitLink.so.12", "void newer(void) {}")
    global_deps(tiny_torch(site), "void newer(void); void f(void) { newer(); }", needs=["libnvJitLink.so.12"])


def older_toolkit(modules: ModuleTree) -> None:
    shared_library(modules.prefix("cuda/12.1.1") / "lib64", "libnvJitLink.so.12")
    modules.standard()


def break_torch(site: Path) -> None:
    (site / "nvidia/all/lib/libnvJitLink.so.12").unlink()


def conda_channel(folder: Path) -> str:
    """Two releases of the empty package `dep`."""
    records = {}
    write(folder / "noarch/repodata.json", "{}")
    (folder / "linux-64").mkdir()
    for version in ("1.0", "2.0"):
        name = f"dep-{version}-0.tar.bz2"
        records[name] = {"name": "dep", "version": version, "build": "0", "build_number": 0, "depends": [],
                         "subdir": "linux-64"}
        with tarfile.open(folder / "linux-64" / name, "w:bz2") as archive:
            for file, content in (("index", records[name]), ("paths", {"paths": [], "paths_version": 1})):
                member, text = tarfile.TarInfo(f"info/{file}.json"), json.dumps(content).encode()
                member.size = len(text)
                archive.addfile(member, io.BytesIO(text))
    write(folder / "linux-64/repodata.json", json.dumps({"packages": records}))
    return folder.as_uri()


def hand_over(cluster: Cluster) -> None:
    call("chown", "-hR", f"{paths.UID}:{paths.UID}", paths.HOME, cluster.work)


def looked_at(cluster: Cluster, *command: str | Path) -> Verdict:
    """The verdict of `check`, which must leave the user's files as they were."""
    hand_over(cluster)
    with tripwires.unchanged(cluster):
        return check(cluster, "--env=cu121", "--skip=device,driver", "--", *command)


def succeed(user: User, *command: str | Path) -> str:
    job = user.run(*command)
    assert job.code == 0, job
    return job.stdout.strip()


def describe_project(cluster: Cluster, tool: str) -> None:
    """Puts the tool on the user's PATH, and its files in their working folder."""
    symlink(paths.HOME / "bin" / tool, assets.get(ASSETS[tool]) / "bin" / tool)
    cluster.env["PATH"] = f"{paths.HOME}/bin:{cluster.env['PATH']}"
    cluster.write("x.py", SCRIPT)
    for version in ("1.0", "2.0"):
        wheel(cluster.work / "wheels", "dep", version)
    if tool == "pixi":
        cluster.write("pixi.toml", PIXI.format(channel=conda_channel(cluster.work / "channel")))
    else:
        cluster.write("pyproject.toml", PYPROJECT)
    hand_over(cluster)


def make_project(cluster: Cluster, tool: str) -> Project:
    """An environment that is up to date, and has a self-contained torch."""
    describe_project(cluster, tool)
    project = Project([tool, "run"], cluster.work / ".venv")
    if tool == "uv":
        succeed(cluster, "uv", "sync")
    elif tool == "pixi":
        succeed(cluster, "pixi", "install")
        project.prefix = cluster.work / ".pixi/envs/default"
        bare_venv(project.prefix)
    elif tool == "poetry":
        succeed(cluster, "poetry", "env", "use", "/usr/bin/python3")
        project.prefix = next((paths.HOME / ".cache/pypoetry/virtualenvs").glob("project-*"))
    else:
        root = paths.HOME / (".conda" if tool == "conda" else "mamba")
        cluster.env.update({} if tool == "conda" else {"MAMBA_ROOT_PREFIX": str(root)})
        project = Project([tool, "run", "-n", "project"], root / "envs/project")
        conda_like(project.prefix)
    self_contained_torch(project.site)
    hand_over(cluster)
    return project
