"""Follows the usual edits of sys.path, such as sys.path.insert(0, str(Path(__file__).parent.parent))."""
import _ast
import os

from .flow import literal, subscript_key
from .source import CERTAIN, Reading, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable

FUNCTIONS = {
    "builtins.str": str, "os.fspath": str, "os.getcwd": os.getcwd, "os.path.abspath": os.path.abspath,
    "os.path.dirname": os.path.dirname, "os.path.join": os.path.join, "os.path.normpath": os.path.normpath,
    "os.path.realpath": os.path.realpath, "os.path.expanduser": os.path.expanduser,
}  # type: dict[str, Callable[..., str]]


class Path:
    """Stands for a pathlib.Path, which is slow to import."""

    def __init__(self, *parts: str) -> None:
        text = os.path.join("", *parts)
        names = [name for name in text.split("/") if name not in ("", ".")]
        self.text = "/" * text.startswith("/") + "/".join(names) or "."

    def __str__(self) -> str:
        return self.text

    def up(self, levels: int) -> "Path":
        return Path(os.path.dirname(self.text)).up(levels - 1) if levels else self


def evaluate(source: Source, node: "_ast.AST") -> object:
    """The string or Path that an expression gives, or None."""
    if isinstance(node, _ast.Name):
        scope = source.scope_of(node.id)
        if node.id in scope.defined:
            return scope.values.get(node.id)
        return source.spelling if node.id == "__file__" else None
    if isinstance(node, _ast.Call):
        return evaluate_call(source, node)
    if isinstance(node, _ast.BinOp):
        left, right = evaluate(source, node.left), evaluate(source, node.right)
        if isinstance(node.op, _ast.Add) and isinstance(left, str) and isinstance(right, str):
            return left + right
        is_join = isinstance(node.op, _ast.Div) and isinstance(left, Path) and right is not None
        return Path(str(left), str(right)) if is_join else None
    if isinstance(node, _ast.Attribute) and node.attr == "parent":
        path = evaluate(source, node.value)
        return path.up(1) if isinstance(path, Path) else None
    if isinstance(node, _ast.Subscript) and isinstance(node.value, _ast.Attribute):
        path = evaluate(source, node.value.value) if node.value.attr == "parents" else None
        index = literal(subscript_key(node))
        return path.up(index + 1) if isinstance(path, Path) and isinstance(index, int) else None
    value = literal(node)
    return value if isinstance(value, str) else None


def evaluate_call(source: Source, call: "_ast.Call") -> object:
    values = [evaluate(source, argument) for argument in call.args]
    if call.keywords or None in values:
        return None
    arguments = [str(value) for value in values]
    name = source.dotted(call.func)
    if name == "pathlib.Path":
        return Path(*arguments)
    if name in FUNCTIONS:
        try:
            return FUNCTIONS[name](*arguments)
        except (TypeError, ValueError):
            return None
    path = evaluate(source, call.func.value) if isinstance(call.func, _ast.Attribute) else None
    if not isinstance(path, Path):
        return None
    return {"resolve": Path(os.path.realpath(path.text)), "absolute": Path(os.getcwd(), path.text),
            "joinpath": Path(path.text, *arguments), "as_posix": path.text}.get(getattr(call.func, "attr"))


def follow_path_edit(reading: Reading, source: Source, statement: "_ast.AST", level: int) -> bool:
    """Applies the statement to the search path, if it is an edit whose result is sure."""
    call = statement.value if isinstance(statement, _ast.Expr) else None
    if level < CERTAIN or not isinstance(call, _ast.Call) or not call.args:
        return False
    entry = evaluate(source, call.args[-1])
    if not isinstance(entry, str) or "\0" in entry:
        return False
    path = list(reading.search.path)
    method, position = source.dotted(call.func), literal(call.args[0])
    if method in ("sys.path.append", "site.addsitedir"):
        path.append(os.path.realpath(entry))
    elif method == "sys.path.insert" and isinstance(position, int):
        path.insert(position, os.path.realpath(entry))
    else:
        return False
    # What has been imported stays as it is.
    loaded = {name: module for name, module in reading.search.found.items()
              if name in reading.sources or name in reading.foreign}
    reading.search.set_path(path)
    reading.search.found.update(loaded)
    # addsitedir goes on to the folder's .pth files.
    return method != "site.addsitedir" or not any(
        name.endswith((".pth", ".start")) for name in reading.search.listing(path[-1]) or ())
