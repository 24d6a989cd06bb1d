"""Asks torch-env, as the user, about a simulated machine through --sysroot and --topology."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

from .files import write
from .hardware import Machine, Part
from .libraries import shared_library
from .user import Changes, Job, User

# They load nothing, so that only the node is judged.
PROFILES = """profiles = {
    nvidia = { cuda = "12.1", modules = {} },
    amd = { rocm = "6.2", modules = {} },
    ascend = { cann = "8.0.rc1", modules = {} },
}"""
NOT_THE_NODE = "library,torch,python,package,script"


def in_step(**variables: str) -> dict[str, str]:
    """What Slurm tells a step that has its node to itself, for settings that the test cluster lacks."""
    return {"SLURM_JOB_ID": "7", "SLURM_STEP_ID": "0", "SLURMD_NODENAME": "gpu01",
            "SLURM_JOB_CPUS_PER_NODE": "2", **variables}


@dataclass
class Verdict:
    job: Job
    refusal: int = 78

    def __post_init__(self) -> None:
        assert self.job.code in (0, self.refusal), self.job
        report = json.loads(self.job.stdout)
        self.verdict = report["verdict"]
        self.gaps = {gap["what"] for gap in report["not_checked"]}
        self.findings = {finding["id"]: finding for finding in report["findings"]}
        self.not_checked = json.dumps(report["not_checked"])
        assert (self.job.code != 0) == any(one["severity"] == "error" for one in report["findings"]), self.job

    @property
    def said(self) -> str:
        """Such as "error device.hidden, warning driver.no-uvm"."""
        return ", ".join(f"{finding['severity']} {name}" for name, finding in self.findings.items())

    @property
    def serious(self) -> set[str]:
        return {name for name, finding in self.findings.items() if finding["severity"] != "note"}

    @property
    def fix(self) -> str:
        return str(next(iter(self.findings.values()))["fixes"][0]["command"])


class Node:
    def __init__(self, user: User, parts: Sequence[Part] | Machine) -> None:
        self.user = user
        self.folder = user.work / "machine"
        (parts if isinstance(parts, Machine) else Machine(parts)).write(self.folder)
        self.options: list[str | Path] = ["--sysroot", self.folder / "sysroot",
                                          "--topology", self.folder / "topology.xml"]
        user.site(PROFILES)

    def run(self, subcommand: str, *arguments: str | Path, **options: Any) -> Job:
        return self.user.torch_env(subcommand, *self.options, *arguments, **options)

    def json(self, subcommand: str, *arguments: str, **options: Any) -> Any:
        job = self.run(subcommand, "--json", *arguments, **options)
        assert job.code == 0, job
        return json.loads(job.stdout)

    def check(self, profile: str, *command: str | Path, env: Changes | None = None,
              skip: str = NOT_THE_NODE) -> Verdict:
        return Verdict(self.run("check", "--json", "--env", profile, *(["--skip", skip] if skip else []),
                                "--", *(command or ["true"]), env=env))


def stand_in_torch(site: Path, version: str, *, cuda: str | None = None, hip: str | None = None,
                   architectures: str = "", cxx11_abi: bool = False, debug: bool = False) -> Path:
    """The files by which a build is known, for builds that no index within reach has."""
    write(site / "torch/__init__.py", "")
    write(site / "torch/version.py",
          f"__version__ = {version!r}\ndebug = {debug}\ncuda = {cuda!r}\nhip = {hip!r}\n")
    shared_library(site / "torch/lib", "libtorch_python.so", f'const char flags[] = "\\0{architectures}";')
    shared_library(site / "torch/lib", "libc10.so", f"void {error_constructor(cxx11_abi)}(void) {{}}")
    return site


def stand_in_torch_npu(site: Path, version: str, cxx11_abi: bool = False) -> Path:
    write(site / "torch_npu/__init__.py", "")
    write(site / "torch_npu/version.py", f"__version__ = {version!r}\n")
    error = error_constructor(cxx11_abi)
    shared_library(site / "torch_npu/lib", "libtorch_npu.so",
                   f"void {error}(void); void f(void) {{ {error}(); }}")
    return site


def error_constructor(cxx11_abi: bool) -> str:
    string = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE" if cxx11_abi else "Ss"
    return f"_ZN3c105ErrorC2ENS_14SourceLocationE{string}"
