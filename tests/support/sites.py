"""Describes a site's modules by what they hold, and compares what a job gets there with a hand-written load.

    gcc12 = site.module("gcc/12.2.0", gcc("12.2.0"))
    site.module("cuda/12.1.1", cuda("12.1.1"), under=gcc12)
    site.module("magma/2.7.2", library("libmagma.so", needs=["libopenblas.so.0"]))
"""

import re
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Callable, Sequence

from . import paths, toolkits
from .files import link_tree, output, write
from .libraries import shared_library
from .modules import Module, ModuleTree
from .user import Job, User

TELL = ('modules = [os.environ.get(name, "") for name in ("LOADEDMODULES", "TORCH_ENV_LENT")]\n'
        'print("imported with", ":".join(modules), flush=True)\n')
SCRIPT = f"import os\n\nimport torch\n\n{TELL}"
# For miniature torches. Outside the cluster, this machine's own libnccl.so.2 cannot be hidden.
NCCL = "libnccl.so.99"
_stubs = tempfile.TemporaryDirectory(prefix="torch-env-")


@dataclass
class Part:
    """Something installed in a prefix. The real libraries named `real` may replace those in `folder`."""

    install: Callable[[Path], object]
    folder: str = "lib"
    real: str = ""
    into: str = ""

    def at(self, subfolder: str) -> "Part":
        return Part(self.install, self.folder, self.real, subfolder)


def cuda(version: str) -> Part:
    major, minor, _ = toolkits.numbers(version)
    return Part(lambda prefix: toolkits.cuda(prefix, version), "lib64", f"cuda-{major}.{minor}")


def cudnn(version: str = "8.9.7", for_cuda: str = "12.1") -> Part:
    return Part(lambda prefix: toolkits.cudnn(prefix, version, for_cuda),
                real=f"cudnn-{version}" if for_cuda == "12.1" else "")


def nccl(version: str = "2.20.5", for_cuda: str = "12.1") -> Part:
    """Like the real one, it has the CUDA runtime linked in, and only a string says which."""
    source = f'const char version[] = "NCCL version {version}+cuda{for_cuda}";'

    def install(prefix: Path) -> None:
        shared_library(prefix / "lib", "libnccl.so.2", source, file_name=f"libnccl.so.{version}")
        shared_library(prefix / "lib", NCCL, source)
    return Part(install, real=f"nccl-{version}" if for_cuda == "12.1" else "")


def gcc(version: str) -> Part:
    return Part(lambda prefix: toolkits.gcc(prefix, version), "lib64", f"gcc-{toolkits.numbers(version)[0]}")


def library(description: str, needs: Sequence[str] = (), folder: str = "lib") -> Part:
    """A description is a soname, then any symbols and symbol versions: "libgomp.so.1 GOMP_5.0"."""
    return Part(lambda prefix: _library(prefix / folder, description, needs))


def linked_to(needs: Sequence[str]) -> tuple[str, list[Path]]:
    """The C source, and the libraries to link with, of something that uses all that `needs` describe."""
    functions = [_function(word) for description in needs for word in description.split()[1:]]
    source = "".join(f"void {name}(void); void *use_{name} = {name};\n" for name in functions)
    return source, [_stub(description) for description in needs]


@cache
def _stub(description: str) -> Path:
    return _library(Path(tempfile.mkdtemp(dir=_stubs.name)), description, ())


def _library(folder: Path, description: str, needs: Sequence[str]) -> Path:
    soname, *words = description.split()
    words = [older for word in words for older in _up_to(word)]
    source, stubs = linked_to(needs)
    source += "".join(f"void {_function(word)}(void) {{}}\n" for word in words)
    versions = "".join(f"{word} {{ {_function(word)}; }};\n" for word in words if "." in word)
    return shared_library(folder, soname, source, versions=versions, needs=stubs)


def _up_to(word: str) -> list[str]:
    """A libstdc++ that has a version has all before it."""
    series, _, last = word.rpartition(".")
    if series not in ("GLIBCXX_3.4", "CXXABI_1.3"):
        return [word]
    return [series, *(f"{series}.{number}" for number in range(1, int(last) + 1))]


def _function(word: str) -> str:
    return word.lower().replace(".", "_") if "." in word else word


class Site(ModuleTree):
    """Libraries are miniatures, but for those that the folder `real` has. Every login runs `login`."""

    def __init__(self, root: Path, real: Path | None = None) -> None:
        super().__init__(root)
        self.real = real
        self.login = ""
        self.names: set[str] = set()

    def module(self, name: str, *parts: Part, under: Module | None = None, loads: Sequence[str] = (),
               only_sets: Sequence[str] = (), **options: Any) -> Module:
        """`only_sets` names variables that get the prefix, in a module that extends no search path."""
        prefix = Path(f"{under.prefix}-built" if under else self.root / "software", name)
        for part in parts:
            self._install(part, prefix / part.into)
        module = self.add(name, prefix=self.root / "nowhere" if only_sets else prefix, under=under, **options)
        module.prefix = prefix
        for variable in only_sets:
            module.command("prepend_path" if variable.endswith("PATH") else "setenv", variable, prefix)
        for other in loads:
            module.command("load", other)
        self.names.add(name)
        return module

    def spider_cache(self) -> dict[str, Path]:
        """Builds the site's cache as it is now, and gives the variable that makes Lmod use it."""
        folder = self.root / "cache"
        stamp = write(folder / "timestamp", "")
        spider = ("env", "-i", "PATH=/usr/bin:/bin", f"HOME={self.root}", paths.LMOD.with_name("spider"))
        write(folder / "spiderT.lua", output(*spider, "-o", "spiderT", self.modulepath))
        return {"LMOD_RC": write(self.root / "lmodrc.lua",
                                 f'scDescriptT = {{ {{ dir = "{folder}", timestamp = "{stamp}" }} }}\n')}

    def _install(self, part: Part, prefix: Path) -> None:
        part.install(prefix)
        if self.real and part.real and (self.real / part.real).is_dir():
            with tempfile.TemporaryDirectory() as alone:
                part.install(Path(alone))
                for miniature in (Path(alone) / part.folder).iterdir():
                    (prefix / part.folder / miniature.name).unlink()
            link_tree(self.real / part.real, prefix / part.folder)

    def _opened_by(self, parent: Module) -> Path:
        folder = self.root / "hierarchy" / str(parent.prefix.relative_to(self.root)).replace("/", "-")
        if not folder.exists():
            folder.mkdir(parents=True)
            parent.command("prepend_path", "MODULEPATH", folder)
        return folder


def move(source: Path, pattern: str, destination: Path) -> Path:
    destination.mkdir(parents=True, exist_ok=True)
    for file in list(source.glob(pattern)):
        shutil.move(file, destination)
    return destination


def imported_with(job: Job) -> set[str]:
    """The modules that were loaded or lent where SCRIPT ran, but for our own."""
    found = re.search(r"^imported with (.*)$", job.stdout, re.MULTILINE)
    assert job.code == 0 and found, job
    return {name for name in found[1].split(":") if name and not name.startswith("torch-env")}


def by_hand(user: User, site: Site, modules: str, then: str = "", imports: bool = True) -> set[str]:
    """What `module load` leaves loaded. With `imports`, it must make x.py work."""
    last = "python x.py" if imports else 'echo "imported with $LOADEDMODULES"'
    job = user.run("bash", "-ec", "\n".join([site.login, modules and f"module load {modules}", then, last]))
    assert job.code == 0, f"the test is at fault, since loading by hand fails: {job}"
    return imported_with(job)


def assert_one_true_line(job: Job, site: Site, asked: str, before: set[str], lent: str = "") -> None:
    """The line names what `asked` has that is new to the job, and no module that the job never had.

    It also names `lent`, a module whose libraries are used although it is not loaded.
    """
    loaded = imported_with(job)
    named = site.names & {word.strip(".,;:()") for word in job.stderr.split()}
    assert len(job.stderr.splitlines()) <= 1, job
    assert not lent or lent in named, job
    assert (set(asked.split()) & loaded) - before <= named - {lent} <= loaded | before, job
