"""Judges whether a statement could end the program, or change what a later import finds.

Only what is known to be harmless leaves the later imports certain.
"""
import _ast

from .harmless import is_harmless, is_harmless_call
from .source import BLOCKS, GUARDED, Reading, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterator

# Words that suggest the purpose of making modules available, in which case even a warning would be wrong.
PROVIDING = ("path", "modules", "site", "subprocess", "system", "pip", "install", "import", "exec", "root",
             "chdir", "setup", "init", "launch", "load", "build", "package")
CALL_LIMIT = 20
SETTERS = ("update", "setdefault", "pop", "clear", "use")
# Methods that run without a call in sight.
HOOKS = ("__init_subclass__", "__class_getitem__")
DEFINITIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.ClassDef)


def nodes_of(node: "_ast.AST", skipped: "tuple[str, ...]" = BLOCKS) -> "Iterator[_ast.AST]":
    """The node and all within it, by default without the blocks, which are examined in their turn."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, _ast.AST):
                stack.append(value)
            elif isinstance(value, list) and field not in skipped:
                stack.extend(item for item in value if isinstance(item, _ast.AST))


def is_harmless_function(reading: Reading, source: Source, callee: "_ast.AST") -> bool:
    """Whether this is a function of the user's, and all that it does is harmless."""
    if isinstance(callee, _ast.Name) and not source.dotted(callee):
        home, name = source.scope_of(callee.id), callee.id
    else:
        module, _, name = source.dotted(callee).rpartition(".")
        if module not in reading.sources:
            return False
        home = reading.sources[module][0]
    function = home.defined.get(name)
    if not isinstance(function, _ast.FunctionDef) or function.decorator_list or reading.calls_left <= 0:
        return False
    reading.calls_left -= 1  # which also ends a recursion
    nodes = list(nodes_of(function, skipped=()))
    scope = home.inner()
    for node in nodes[1:]:
        if isinstance(node, (_ast.Import, _ast.ImportFrom, _ast.Global, _ast.ClassDef)):
            return False
        if isinstance(node, _ast.Name) and not isinstance(node.ctx, _ast.Load):
            scope.defined[node.id] = None
        elif isinstance(node, (_ast.arg, _ast.FunctionDef)):
            scope.defined[node.arg if isinstance(node, _ast.arg) else node.name] = None
    return not any(is_suspect(reading, scope, node) for node in nodes)


def is_suspect(reading: Reading, source: Source, node: "_ast.AST") -> bool:
    if isinstance(node, (_ast.Attribute, _ast.Subscript)) and (
            not isinstance(node.ctx, _ast.Load) or getattr(node, "attr", "") in SETTERS):
        from .preparation import note_change
        note_change(reading, source, node)
    if isinstance(node, _ast.Call):
        return not (is_harmless_call(source, node, reading.asks_for_help)
                    or is_harmless_function(reading, source, node.func))
    if isinstance(node, DEFINITIONS):
        called = node.decorator_list + [keyword.value for keyword in getattr(node, "keywords", [])]
        # A decorator with arguments is a call, and is judged as one.
        return node.name in HOOKS or not all(
            is_harmless(source, item) or is_harmless_function(reading, source, item)
            for item in called if not isinstance(item, _ast.Call))
    if isinstance(node, _ast.Name) and node.id in ("__name__", "__package__"):
        return not isinstance(node.ctx, _ast.Load)
    if not isinstance(node, (_ast.Attribute, _ast.Name)):
        return isinstance(node, _ast.While)
    name = source.dotted(node)
    word = name.rpartition(".")[2] or getattr(node, "attr", getattr(node, "id", ""))
    if word in ("__path__", "__dict__", "__builtins__", "SystemExit", "excepthook", "__import__"):
        return True
    # Of sys, or of something that may be another name for it.
    if word in ("path", "modules", "meta_path", "path_hooks"):
        return "sys." in name or not name and isinstance(node, _ast.Attribute)
    return name.startswith("builtins.") and isinstance(node, _ast.Attribute)


def seems_to_provide(source: Source, statement: "_ast.AST", suspects: "list[_ast.AST]") -> bool:
    for suspect in suspects:
        target = suspect.func if isinstance(suspect, _ast.Call) else suspect
        name = source.dotted(target) or getattr(target, "attr", getattr(target, "id", ""))
        if any(word in name.lower() for word in PROVIDING):
            return True
    return not isinstance(statement, DEFINITIONS) and any(
        source.has(sign) for sign in (b"sys.path", b"sys.modules", b"pip")) and any(
        isinstance(node, _ast.Call) and isinstance(node.func, _ast.Name) for node in suspects)


def examine(reading: Reading, source: Source, statement: "_ast.AST", level: int) -> None:
    if source.has(b"environ"):
        from .preparation import record_variable
        if record_variable(reading, source, statement, level):
            return
    nodes = list(nodes_of(statement))
    reading.calls_left = CALL_LIMIT
    suspects = [node for node in nodes if is_suspect(reading, source, node)]
    if suspects and source.has(b"path"):
        from .paths import follow_path_edit
        if follow_path_edit(reading, source, statement, level):
            suspects = []
    if suspects:
        line = getattr(suspects[0], "lineno", 0)
        may_provide = seems_to_provide(source, statement, suspects)
        reading.distrust("%s:%d runs first" % (source.file, line), may_provide)

    value = None
    if isinstance(statement, _ast.Assign) and level > GUARDED and source.has(b"sys.path"):
        from .paths import evaluate
        value = evaluate(source, statement.value)
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            source.defined[node.name] = node if level > GUARDED else None
        elif isinstance(node, _ast.Name) and not isinstance(node.ctx, _ast.Load):
            source.defined[node.id] = None
            source.values[node.id] = value if node in getattr(statement, "targets", ()) else None
