"""What the tests of the manual's sentences share."""

import json
from pathlib import Path
from typing import Any

from .cluster import Cluster, Job
from .environments import site_packages
from .files import call
from .nodes import Verdict

CU121 = "--torch-env=cu121"
CPU = "--torch-env=cpu"
GPU = "--gres=gpu:1"


def venv(cluster: Cluster, name: str = "env") -> tuple[Path, Path]:
    """The Python and the site-packages of an empty environment."""
    call("/usr/bin/python3", "-m", "venv", "--without-pip", cluster.work / name)
    return cluster.work / name / "bin/python", site_packages(cluster.work / name)


def installed(site: Path, name: str, version: str, code: str = "") -> None:
    (site / name).mkdir(exist_ok=True)
    (site / name / "__init__.py").write_text(code)
    (site / f"{name}-{version}.dist-info").mkdir()
    (site / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (site / f"{name}-{version}.dist-info/RECORD").write_text(f"{name}/__init__.py,,\n")


def check(cluster: Cluster, *arguments: str | Path, **options: Any) -> Verdict:
    return Verdict(cluster.torch_env("check", "--json", *arguments, **options))


def printed(job: Job) -> Any:
    assert job.code == 0, job
    return json.loads(job.stdout)
