"""What the tests of the manual's sentences share."""

import json
from pathlib import Path
from typing import Any

from .environments import bare_venv
from .nodes import Verdict
from .user import Job, User

CU121 = "--torch-env=cu121"
CPU = "--torch-env=cpu"
GPU = "--gres=gpu:1"


def venv(user: User, name: str = "env") -> tuple[Path, Path]:
    """The Python and the site-packages of an empty environment."""
    return user.work / name / "bin/python", bare_venv(user.work / name)


def installed(site: Path, name: str, version: str, code: str = "") -> None:
    (site / name).mkdir(exist_ok=True)
    (site / name / "__init__.py").write_text(code)
    (site / f"{name}-{version}.dist-info").mkdir()
    (site / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    (site / f"{name}-{version}.dist-info/RECORD").write_text(f"{name}/__init__.py,,\n")


def check(user: User, *arguments: str | Path, refusal: int = 78, **options: Any) -> Verdict:
    return Verdict(user.torch_env("check", "--json", *arguments, **options), refusal)


def printed(job: Job) -> Any:
    assert job.code == 0, job
    return json.loads(job.stdout)
