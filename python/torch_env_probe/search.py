"""Finds modules as the import system would, without importing them, at one listing per folder."""
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import EXTENSION_SUFFIXES, BuiltinImporter, FrozenImporter, ModuleSpec
    from importlib.machinery import PathFinder as PathFinder
    from typing import Iterator
else:
    from _frozen_importlib import BuiltinImporter, FrozenImporter
    from _frozen_importlib_external import EXTENSION_SUFFIXES, PathFinder

STANDARD, INSTALLED, OWN = "standard", "installed", "own"
STANDARD_FOLDER = os.path.dirname(os.__file__)
STANDARD_FINDERS = (BuiltinImporter, FrozenImporter, PathFinder)  # type: tuple[object, ...]
SYSTEM_FOLDERS = ("/usr/lib", "/usr/local/lib")


class Module:
    def __init__(self, name: str, spec: "ModuleSpec | None", owner: str) -> None:
        self.name = name
        self.owner = owner
        self.file = (spec.origin or "") if spec and spec.has_location else ""
        folders = spec.submodule_search_locations if spec else None
        self.folders = None if folders is None else list(folders)

    def is_namespace(self) -> bool:
        return bool(self.folders) and not self.file

    def location(self) -> str:
        return os.path.dirname(self.file) if self.folders and self.file else self.file


class Search:
    def __init__(self) -> None:
        self.base = [os.path.abspath(entry) for entry in sys.path]
        self.listings = {}  # type: dict[str, list[str] | None]

    def start(self, first: str) -> None:
        """Begins a run for which Python puts `first`, if any, before the rest of sys.path."""
        self.first = first
        self.set_path(([first] if first else []) + self.base)

    def set_path(self, path: "list[str]") -> None:
        self.path = path
        self.found = {}  # type: dict[str, Module | None]
        # Archives and the placeholders of editable installs cannot be listed, and may hold any name.
        self.unlisted = []  # type: list[int]
        self.holders = {}  # type: dict[str, list[int]]
        for position, entry in enumerate(path):
            names = self.listing(entry)
            if names is None:
                self.unlisted.append(position)
            for stem in {name.partition(".")[0] for name in names or ()}:
                self.holders.setdefault(stem, []).append(position)

    def listing(self, folder: str) -> "list[str] | None":
        if folder not in self.listings:
            try:
                self.listings[folder] = os.listdir(folder)
            except OSError:
                self.listings[folder] = None
        return self.listings[folder]

    def entries_for(self, name: str) -> "list[str]":
        entries = [self.path[position] for position in sorted(self.holders.get(name, []) + self.unlisted)]
        # A placeholder is recognised by its hook only as it was written.
        return [os.path.basename(entry) if entry.endswith(".__path_hook__") else entry for entry in entries]

    def find(self, name: str, parent: "Module | None" = None) -> "Module | None":
        if name not in self.found:
            self.found[name] = self.look_up(name, parent)
        return self.found[name]

    def look_up(self, name: str, parent: "Module | None") -> "Module | None":
        if name in sys.builtin_module_names or name == "__main__" or FrozenImporter.find_spec(name):
            return Module(name, None, STANDARD)
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if spec is None:
            entries = (parent.folders or []) if parent else self.entries_for(name)
            spec = PathFinder.find_spec(name.rpartition(".")[2], entries)
        if spec is None or not spec.has_location:
            for finder in sys.meta_path:
                if finder in STANDARD_FINDERS:
                    continue
                # Asking these would run a build, or import setuptools.
                if (name in getattr(finder, "_top_level_modules", ()) or hasattr(finder, "spec_for_" + name)
                        or getattr(finder, "rebuild_flag", False)):
                    return Module(name, None, INSTALLED)
                if not hasattr(finder, "find_spec"):
                    return Module(name, spec, INSTALLED)
                spec = finder.find_spec(name, parent.folders if parent else None) or spec
        if spec is None:
            return Module(name, None, STANDARD) if name in sys.modules else None
        module = Module(name, spec, INSTALLED)
        if parent and parent.file:
            module.owner = parent.owner
        elif name != "torch" or not module.folders:
            module.owner = self.owner_of(module.location() or (module.folders or [""])[0], name.count("."))
        return module

    def owner_of(self, location: str, depth: int) -> str:
        entry = location.rsplit("/", depth + 1)[0]
        if entry == STANDARD_FOLDER or entry.endswith("/lib-dynload"):
            return STANDARD
        if "/site-packages/" in location or "/dist-packages/" in location or not location:
            return INSTALLED
        has_wheels = any(name.endswith(".dist-info") for name in self.listing(entry) or ())
        return INSTALLED if has_wheels and entry != self.first else OWN

    def hidden_copies(self, module: Module) -> "list[str]":
        if len(self.holders.get(module.name, ())) < 2:
            return []
        specs = [PathFinder.find_spec(module.name, [entry]) for entry in self.entries_for(module.name)]
        copies = [Module(module.name, spec, INSTALLED).location() for spec in specs]
        winner = os.path.realpath(module.location())
        return [copy for copy in copies if copy and os.path.realpath(copy) != winner]

    def describe(self) -> "Iterator[tuple[object, ...]]":
        yield ("path", self.first, *self.path)
        yield ("suffixes", *EXTENSION_SUFFIXES)
        yield ("user-site", getattr(sys.modules.get("site"), "USER_SITE", None) or "")
        if "EXTERNALLY-MANAGED" in (self.listing(STANDARD_FOLDER) or ()):
            yield ("externally-managed",)
        for entry in dict.fromkeys(self.path):
            names = self.listing(entry) or ()
            yield ("metadata", entry, *[name for name in names if name.endswith((".dist-info", ".egg-info"))])
        for name in ("torch", "torch_npu"):
            module = self.find(name)
            if module and module.file:
                yield ("package", name, module.location() if module.folders else "", module.file,
                       *self.hidden_copies(module))
        own = {name.partition(".")[0] for name in self.listing(self.first) or ()}
        for name in sorted(own & {name.partition(".")[0] for name in self.listing(STANDARD_FOLDER) or ()}):
            module = self.find(name)
            if module and module.owner == OWN and module.file:
                yield ("shadow", name, module.location())
