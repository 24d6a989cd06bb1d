"""Finds what setuptools' editable installs provide, from the table in their hook and without running it."""
import _ast
import os
import sys

from .flow import literal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from importlib.util import spec_from_file_location
else:
    from _frozen_importlib_external import spec_from_file_location


class Finder:
    def __init__(self, files: "dict[str, str]") -> None:
        self.files = files

    def find_spec(self, name: str, *_: object) -> "ModuleSpec | None":
        return spec_from_file_location(name, self.files[name]) if name in self.files else None


def read_table(hook: str) -> "dict[str, str]":
    with open(hook, "rb") as file:
        line = next(line for line in file if line.startswith(b"MAPPING"))
    table = compile(line.partition(b"=")[2].strip(), hook, "eval", _ast.PyCF_ONLY_AST).body
    return {str(literal(name)): str(literal(path)) for name, path in zip(table.keys, table.values)}


def add_finder(folder: str, line: str) -> bool:
    """False if the line does more than plain packages and modules need, as for a namespace package."""
    hook = line.split()[1].rstrip(";")
    try:
        table = read_table(os.path.join(folder, hook + ".py"))
    except (OSError, SyntaxError, StopIteration, AttributeError):
        return False
    files = {name: path + ("/__init__.py" if os.path.isdir(path) else ".py") for name, path in table.items()}
    is_plain = all(name.partition(".")[0] in files and os.path.isfile(file) for name, file in files.items())
    if not files or not is_plain:
        return False
    sys.meta_path.append(Finder(files))
    return True
