"""Compares `torch-env check` with what really running a job does, on setups made from real packages.

    board = Scoreboard()

    @board.broken("library.missing", names="libcudart.so.12")
    def no_cuda_module(setup):
        setup.use("site-built")

    test_setup = comparison_of(board.cases)
"""

import json
import os
import shlex
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, Sequence

import pytest

from . import facts, paths, tripwires
from .cluster import EX_CONFIG, Cluster, Job
from .environments import activated, site_packages, variant
from .files import link_tree
from .modules import ModuleTree

# These jobs need no GPU, and the login node has none.
NO_HARDWARE = ("--skip", "device,driver")


class Setup:
    """What a case arranges. By default the job is `python train.py`, which imports torch and multiplies."""

    def __init__(self, cluster: Cluster, modules: ModuleTree, asset: Callable[[str], Path]) -> None:
        self.cluster, self.modules, self.asset = cluster, modules, asset
        self.work, self.env = cluster.work, cluster.env
        self.command: Sequence[str | Path] = ["python", "train.py"]
        self.profile: str | None = None
        self.shell_lines: list[str] = []
        self.undo = ExitStack()
        self.script("import torch\nprint(torch.ones(2) * 2)\n")

    def script(self, text: str | bytes) -> None:
        self.cluster.write("train.py", text)

    def use(self, asset: str) -> Path:
        """Activates an environment, which must not be changed. Returns its site-packages."""
        return self.activate(self.asset(asset))

    def copy(self, asset: str, name: str = "env") -> Path:
        """The same for a hard-linked copy, whose files may be removed or replaced."""
        return self.activate(variant(self.asset(asset), self.work / name))

    def activate(self, environment: Path) -> Path:
        self.env.update(activated(environment))
        return site_packages(environment)

    def add_wheels(self, packages: Path, *wheels: str) -> None:
        """Installs wheels of the spare-parts asset, such as torchvision-0.18.0."""
        for wheel in wheels:
            link_tree(self.asset("spare-parts") / wheel, packages)

    def offer_wheels(self, folder: str = "wheelhouse") -> None:
        """Lets the user's pip change the copy, with a folder of an asset as its only source."""
        asset, _, inside = folder.partition("/")
        self.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(self.asset(asset) / inside), PIP_YES="1",
                        PIP_COMPILE="0")
        # The files are hard links into the cache, and keep their owner. pip only replaces them.
        for folder, _, _ in os.walk(self.work / "env"):
            os.chown(folder, paths.UID, paths.UID)

    def hide_library(self, soname: str) -> None:
        """Takes it out of the cluster's own /usr, if it is there, until the case ends."""
        assert paths.inside_cluster()
        if (file := Path("/usr/lib/x86_64-linux-gnu") / soname).exists():
            self.undo.callback(file.rename(file.with_name("hidden")).rename, file)

    def library_path(self, *folders: Path) -> None:
        self.env["LD_LIBRARY_PATH"] = ":".join(map(str, folders))

    def site_modules(self) -> None:
        """Offers the real cuda/12.1.1, cudnn/8.9.2, gcc/10.2.1 and gcc/12.2.0, after those in `modules`."""
        self.cluster.modulepath(paths.MODULEFILES, self.asset("site-modules") / "modulefiles")

    def first(self, line: str) -> None:
        """A line of bash, such as `module load gcc`, that the user runs before the job."""
        self.shell_lines.append(line)

    def run(self, *command: str | Path, after: str = "") -> Job:
        lines = [*self.shell_lines, after, "exec " + shlex.join(map(str, command))]
        return self.cluster.run("bash", "-c", "\n".join(lines))

    def really_run(self, after: str = "") -> Job:
        """With a profile the job gets its modules, and nothing is checked."""
        unchecked = [str(paths.TORCH_ENV), "run", "--env", self.profile or "", "--mode", "off", "--"]
        return self.run(*(unchecked if self.profile else []), *self.command, after=after)

    def look_under_tripwires(self) -> None:
        """Only the files count: the tripwires may well change the verdict."""
        site = paths.SITE_LUA.read_bytes()
        facts.collect(self.cluster)
        with tripwires.armed(self.cluster):
            self.check()
            submitted = self.run("sbatch", "--test-only", f"--torch-env={self.profile or 'auto'}",
                                 "--gres=gpu:1", "--wrap", shlex.join(map(str, self.command)))
            assert submitted.code in (0, EX_CONFIG), submitted
        paths.SITE_LUA.write_bytes(site)

    def check(self, *options: str) -> tuple[Job, list[dict[str, Any]]]:
        profile = ["--env", self.profile, *NO_HARDWARE] if self.profile else []
        job = self.run(paths.TORCH_ENV, "check", "--json", *profile, *options, "--", *self.command)
        assert job.code in (0, EX_CONFIG), job
        return job, json.loads(job.stdout)["findings"]


@dataclass
class Case:
    arrange: Callable[[Setup], None]
    broken: bool
    id: str | None  # of the refusal, or of a healthy case's one warning
    names: Sequence[str] = ()
    fix: str | None = None
    static_differs: bool = False
    cures: bool = False
    dies_later: bool = False

    @property
    def refused(self) -> bool:
        return self.broken and not self.dies_later


@dataclass
class Tally:
    """For the summary at the end of a run."""

    broken: int = 0
    healthy: int = 0
    cured: int = 0
    only_warned: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    static_disagrees: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        return [f"{self.broken} broken and {self.healthy} healthy setups, {len(self.wrong)} judged wrongly",
                *(f"  wrong: {name}" for name in self.wrong),
                *(f"  dies after its imports, and is warned: {name}" for name in self.only_warned),
                f"{self.cured} printed fixes were applied, and each cured its job",
                f"--static alone disagrees with the truth on {len(self.static_disagrees)}",
                *(f"  {name}" for name in self.static_disagrees)]


tally = Tally()
Arrange = Callable[[Setup], None]


class Scoreboard:
    """`static_differs` marks a case that only the confirming import gets right."""

    def __init__(self) -> None:
        self.cases: list[Case] = []

    def broken(self, id: str, names: str | Sequence[str], fix: str | None = None,
               **flags: bool) -> Callable[[Arrange], None]:
        """The job dies. Its one refusal has this id, mentions `names`, and has a fix that contains `fix`.

        Every fix that claims to be checked is applied. With `cures` that one is too, and must be the first. A
        job that `dies_later` than its imports must be warned instead.
        """
        culprits = [names] if isinstance(names, str) else names
        return lambda arrange: self.cases.append(Case(arrange, True, id, culprits, fix, **flags))

    def healthy(self, warns: str | None = None, static_differs: bool = False) -> Callable[[Arrange], None]:
        """The job works. It gets no warning, or only the one named."""
        return lambda arrange: self.cases.append(Case(arrange, False, warns, static_differs=static_differs))


def comparison_of(cases: Sequence[Case]) -> Callable[..., None]:
    @pytest.mark.parametrize("case", cases, ids=[case.arrange.__name__ for case in cases])
    def test(case: Case, cluster: Cluster, modules: ModuleTree, asset: Callable[[str], Path]) -> None:
        setup = Setup(cluster, modules, asset)
        with setup.undo:
            case.arrange(setup)
            truth = setup.really_run()
            assert (truth.code != 0) == case.broken, f"the setup is not what it claims to be: {truth}"
            tally.broken += case.broken
            tally.healthy += not case.broken
            tally.wrong.append(case.arrange.__name__)
            _judge(case, setup, truth)
            tally.wrong.pop()
    return test


def _judge(case: Case, setup: Setup, truth: Job) -> None:
    name = case.arrange.__name__
    static, _ = setup.check("--static")
    static_differs = (static.code == EX_CONFIG) != case.refused
    if static_differs:
        tally.static_disagrees.append(f"{name}: {'passed' if case.broken else 'refused'}")

    job, findings = setup.check()
    report = f"{job}\n=== really running it: {truth}"
    assert job.code == (EX_CONFIG if case.refused else 0), report
    severity = "error" if case.refused else "warning"
    weighty = [finding for finding in findings if finding["severity"] == severity]
    assert [finding["id"] for finding in weighty] == ([case.id] if case.id else []), report
    assert static_differs == case.static_differs, static
    if case.dies_later:
        tally.only_warned.append(name)
    setup.look_under_tripwires()

    for finding in weighty if case.broken else []:
        text = json.dumps([finding["summary"], finding["evidence"]], ensure_ascii=False)
        assert all(culprit in text for culprit in case.names), report
        expected = [fix for fix in finding["fixes"] if case.fix and case.fix in fix["command"]]
        assert case.fix is None or expected, report
        assert not case.cures or expected[0] is finding["fixes"][0], report
        for fix in finding["fixes"]:
            if fix["verified"] or case.cures and fix is expected[0]:
                _apply(fix["command"], fix["remark"], setup)


def _apply(fix: str, remark: str, setup: Setup) -> None:
    option, _, profile = fix.partition("=")
    if option == "--torch-env" or "leave out --torch-env" in remark:
        setup.profile = profile if option == "--torch-env" else None
    mended = setup.really_run(after="" if option == "--torch-env" else fix)
    assert mended.code == 0, f"{fix} did not help: {mended}"
    tally.cured += 1
