"""Builds a site's module tree: Lua or Tcl modulefiles, flat or hierarchical."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Sequence

from . import toolkits
from .files import write

SEARCH_PATHS = {"bin": "PATH", "lib": "LD_LIBRARY_PATH", "lib64": "LD_LIBRARY_PATH", "include": "CPATH"}


@dataclass
class Module:
    name: str
    prefix: Path
    file: Path

    def command(self, function: str, *arguments: str | Path) -> None:
        """Appends a command, named as in Lua, in the syntax of this modulefile."""
        if self.file.suffix == ".lua":
            self.append(f"{function}({', '.join(map(_lua_string, arguments))})")
        else:
            tcl = "module load" if function == "load" else function.replace("_", "-")
            self.append(" ".join([tcl, *(f"{{{argument}}}" for argument in arguments)]))

    def append(self, text: str) -> None:
        with self.file.open("a") as file:
            file.write(f"{text}\n")


def _lua_string(text: str | Path) -> str:
    return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


class ModuleTree:
    """`modulepath` is the folder for MODULEPATH. `syntax`, "lua" or "tcl", applies to modules added later."""

    def __init__(self, root: Path, syntax: str = "lua") -> None:
        self.root = root
        self.modulepath = root / "modulefiles"
        self.syntax = syntax

    def prefix(self, name: str) -> Path:
        return self.root / name

    def add(self, name: str, body: str = "", *, prefix: Path | None = None, under: Module | None = None,
            env: Mapping[str, str | Path] | None = None, depends_on: Sequence[str] = (),
            family: str | None = None) -> Module:
        """Adds a module that puts the folders its prefix has by now on the search paths.

        `body` is appended as it is. A module `under` another is visible only once that one is loaded.
        """
        folder = self._opened_by(under) if under else self.modulepath
        file = (write(folder / f"{name}.lua", "") if self.syntax == "lua"
                else write(folder / name, "#%Module\n"))
        module = Module(name, prefix or self.prefix(name), file)
        if family:
            module.command("family", family)
        for dependency in depends_on:
            module.command("depends_on", dependency)
        for subfolder, variable in SEARCH_PATHS.items():
            if (module.prefix / subfolder).is_dir():
                module.command("prepend_path", variable, module.prefix / subfolder)
        for variable, value in (env or {}).items():
            module.command("setenv", variable, value)
        module.append(body)
        return module

    def cuda(self, version: str, name: str | None = None, **options: Any) -> Module:
        name = name or f"cuda/{version}"
        toolkits.cuda(self.prefix(name), version)
        options.setdefault("env", {"CUDA_HOME": self.prefix(name)})
        return self.add(name, **options)

    def cudnn(self, version: str, name: str | None = None, cuda: str = "12.1", **options: Any) -> Module:
        name = name or f"cudnn/{version}"
        toolkits.cudnn(self.prefix(name), version, cuda)
        return self.add(name, **options)

    def gcc(self, version: str, name: str | None = None, glibcxx: str | None = None,
            **options: Any) -> Module:
        name = name or f"gcc/{version}"
        toolkits.gcc(self.prefix(name), version, glibcxx)
        return self.add(name, **options)

    def standard(self) -> None:
        """The three modules that cu121 needs: gcc/11.3.0, cuda/12.1.1 and cudnn/8.9.7."""
        self.gcc("11.3.0")
        self.cuda("12.1.1")
        self.cudnn("8.9.7")

    def filler(self, count: int) -> None:
        """Unrelated applications, in four versions each."""
        for number in range(count):
            name = f"app{number // 4}/{number % 4 + 1}.0"
            self.add(name).command("prepend_path", "PATH", self.prefix(name) / "bin")

    def _opened_by(self, parent: Module) -> Path:
        folder = self.root / "hierarchy" / parent.name
        if not folder.exists():
            parent.command("prepend_path", "MODULEPATH", folder)
        return folder
