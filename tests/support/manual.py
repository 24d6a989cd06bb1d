"""What the tests of the manual's sentences share."""

import json
from pathlib import Path
from typing import Any

from .environments import bare_venv
from .nodes import Verdict
from .tiny_torch import install
from .user import Job, User

CU121 = "--torch-env=cu121"
CPU = "--torch-env=cpu"
GPU = "--gres=gpu:1"


def venv(user: User, name: str = "env") -> tuple[Path, Path]:
    """The Python and the site-packages of an empty environment."""
    return user.work / name / "bin/python", bare_venv(user.work / name)


def installed(site: Path, name: str, version: str, code: str = "") -> None:
    install(site, name, version, {f"{name}/__init__.py": code})


def check(user: User, *arguments: str | Path, refusal: int = 78, **options: Any) -> Verdict:
    return Verdict(user.torch_env("check", "--json", *arguments, **options), refusal)


def printed(job: Job) -> Any:
    assert job.code == 0, job
    return json.loads(job.stdout)
