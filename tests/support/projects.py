"""A user's venv, with packages installed as pip leaves them, and `torch-env check` on a script beside it."""

import json
from pathlib import Path
from typing import Any, Mapping

from . import paths
from .cluster import Cluster
from .environments import activated, site_packages
from .files import call


class Project:
    def __init__(self, cluster: Cluster, name: str = "env") -> None:
        self.cluster = cluster
        self.prefix = cluster.work / name
        call("/usr/bin/python3", "-m", "venv", "--without-pip", self.prefix)
        self.packages = site_packages(self.prefix)

    def activate(self) -> "Project":
        self.cluster.env.update(activated(self.prefix))
        return self

    def write(self, name: str, text: str) -> Path:
        return self.cluster.write(str(self.packages / name), text)

    def install(self, name: str, files: Mapping[str, str], origin: object = None,
                installer: str = "pip") -> None:
        """`origin` is the content of direct_url.json, which a package from an index lacks."""
        for file, text in files.items():
            self.write(file, text)
        self.write(f"{name}-1.dist-info/RECORD", "".join(f"{file},,\n" for file in files))
        self.write(f"{name}-1.dist-info/INSTALLER", f"{installer}\n")
        self.write(f"{name}-1.dist-info/METADATA", f"Name: {name}\n")
        if origin:
            self.write(f"{name}-1.dist-info/direct_url.json", json.dumps(origin))


def check(cluster: Cluster, *command: str | Path) -> dict[str, Any]:
    """The report, which must have been made without changing the user's home or working folder."""
    call("chown", "-R", paths.USER, cluster.work)
    before = contents(cluster.work, paths.HOME)
    job = cluster.torch_env("check", "--json", "--", *(command or ("python", "x.py")))
    assert contents(cluster.work, paths.HOME) == before, job
    report: dict[str, Any] = json.loads(job.stdout)
    return report


def contents(*folders: Path) -> dict[Path, bytes | None]:
    return {file: file.read_bytes() if file.is_file() and not file.is_symlink() else None
            for folder in folders for file in folder.rglob("*")}


def serious(report: dict[str, Any]) -> list[tuple[str, str]]:
    return [(finding["severity"], finding["id"]) for finding in report["findings"]
            if finding["severity"] != "note"]


def fixes(report: dict[str, Any]) -> list[str]:
    return [fix["command"] for finding in report["findings"] if finding["severity"] != "note"
            for fix in finding["fixes"]]
