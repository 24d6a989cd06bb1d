"""Yields the blocks inside a statement, each with its scope and how surely it runs."""
import _ast

from .source import BLOCKS, DORMANT, GUARDED, LIKELY, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterator

    Blocks = Iterator[tuple[Source, list[_ast.stmt], int]]


def literal(node: "_ast.AST") -> object:
    """The value of a string, a number, True or False, in the tree of any Python. Otherwise None."""
    field = {"Constant": "value", "NameConstant": "value", "Str": "s", "Num": "n"}.get(type(node).__name__)
    return getattr(node, field) if field else None


def subscript_key(node: "_ast.Subscript") -> "_ast.expr":
    """Before Python 3.9, it is wrapped in an Index."""
    key = node.slice  # type: _ast.expr
    if type(key).__name__ == "Index":
        key = getattr(key, "value")
    return key


def outcome(source: Source, test: "_ast.expr") -> "bool | None":
    """The value of a condition that is the same on every run."""
    if getattr(test, "id", getattr(test, "attr", "")) == "TYPE_CHECKING":
        return False if source.dotted(test).startswith("typing") else None
    if (isinstance(test, _ast.Compare) and getattr(test.left, "id", "") == "__name__" and len(test.ops) == 1
            and isinstance(test.ops[0], _ast.Eq) and literal(test.comparators[0]) == "__main__"):
        return source.name == "__main__"
    return None


def blocks_of(source: Source, node: "_ast.AST", level: int) -> "Blocks":
    if isinstance(node, _ast.FunctionDef):
        source.functions[node.name] = node
        yield source, node.body, DORMANT
    elif isinstance(node, _ast.AsyncFunctionDef):
        yield source, node.body, DORMANT
    elif isinstance(node, _ast.ClassDef):
        yield source.inner(), node.body, level
    elif isinstance(node, _ast.Expr):
        yield from blocks_called(source, node.value, level)
    else:
        known = outcome(source, node.test) if isinstance(node, _ast.If) else None
        if isinstance(node, _ast.If) and known is not None:
            yield source, node.body if known else node.orelse, level
            return
        for field in BLOCKS:
            yield source, getattr(node, field, []), min(level, GUARDED)


def blocks_called(source: Source, call: "_ast.expr", level: int) -> "Blocks":
    """Enters `main()` or `sys.exit(main())` for the sake of its imports, which are then likely at best."""
    if not isinstance(call, _ast.Call):
        return
    for argument in call.args:
        yield from blocks_called(source, argument, level)
    function = source.functions.pop(getattr(call.func, "id", ""), None)
    if not function or not any(isinstance(node, (_ast.Import, _ast.ImportFrom)) for node in function.body):
        return
    scope = source.inner()
    scope.is_function = True
    parameters = function.args.args + function.args.kwonlyargs + getattr(function.args, "posonlyargs", [])
    scope.defined = dict.fromkeys(parameter.arg for parameter in parameters)
    for node in function.body:
        yield scope, [node], min(level, LIKELY)
        if leaves(node):
            level = min(level, GUARDED)


def leaves(node: "_ast.AST") -> bool:
    if isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.ClassDef)):
        return False
    blocks = [getattr(node, field, []) for field in BLOCKS]
    return isinstance(node, _ast.Return) or any(leaves(inner) for block in blocks for inner in block)
