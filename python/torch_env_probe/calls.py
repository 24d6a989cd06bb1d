"""Finds the calls of some names in the user's code, with their literal arguments. Nothing of it is run."""
import _ast
import sys

from . import send
from .flow import literal, subscript_key
from .source import CERTAIN, GUARDED, LIKELY, read
from .values import Code, File, children, descendants

FUNCTIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef)
# Their parts run only sometimes, or later.
CONDITIONAL = (_ast.IfExp, _ast.BoolOp, _ast.Lambda, _ast.ListComp, _ast.SetComp, _ast.DictComp,
               _ast.GeneratorExp)
# What these decorate is still called, once.
PLAIN_DECORATORS = ("hydra.main", "record", "no_grad", "inference_mode")
LAZY = ("torch.compile", ".DataLoader")


class Flow:
    """How sure it is that each expression is evaluated, and that its failure ends the job."""

    def __init__(self, code: Code, enters_loops: bool = False) -> None:
        self.code = code
        self.enters_loops = enters_loops
        self.levels = {}  # type: dict[_ast.AST, int]
        self.entered = {}  # type: dict[_ast.AST, int]
        self.ceiling = CERTAIN  # lowered once the program may have ended well

    def enter(self, file: File, node: "_ast.AST", level: int) -> None:
        if level > self.entered.get(node, GUARDED - 1):
            self.entered[node] = level
            self.block(file, getattr(node, "body"), level)

    def block(self, file: File, body: "list[_ast.AST]", level: int) -> None:
        for node in body:
            self.visit(file, node, level)
            if self.may_return(node):
                level = GUARDED

    def may_return(self, node: "_ast.AST") -> bool:
        return isinstance(node, _ast.Return) or not isinstance(node, (_ast.expr, *FUNCTIONS)) and any(
            self.may_return(child) for child in children(node))

    def visit(self, file: File, node: "_ast.AST", level: int) -> None:
        if isinstance(node, (_ast.Import, _ast.ImportFrom)):
            for module in self.code.imported_by(node):
                self.enter(module, module.tree, level)
        elif isinstance(node, FUNCTIONS):
            self.block(file, list(node.decorator_list), level)
        elif isinstance(node, _ast.If):
            self.visit(file, node.test, level)
            outcome, is_literal = self.code.outcome(file, node.test)
            taken = level if is_literal else min(level, LIKELY)
            for side, body in ((True, node.body), (False, node.orelse)):
                if outcome is side or not is_literal:
                    self.block(file, list(body), taken if outcome is side else GUARDED)
        elif isinstance(node, (_ast.For, _ast.While)) and self.enters_loops:
            self.block(file, children(node), level)
        elif isinstance(node, _ast.With) or isinstance(node, _ast.Try) and not node.handlers:
            is_caught = any("suppress" in file.dotted(part) for item in getattr(node, "items", [])
                            for part in descendants(item))
            self.block(file, children(node), GUARDED if is_caught else level)
        else:
            is_conditional = isinstance(node, CONDITIONAL) or hasattr(node, "cases") or (
                hasattr(node, "body") and not isinstance(node, _ast.ClassDef))
            for child in children(node):
                is_first = child is getattr(node, "iter", None)
                self.visit(file, child, GUARDED if is_conditional and not is_first else level)
            self.levels[node] = max(min(level, self.ceiling), self.levels.get(node, GUARDED))
            if isinstance(node, _ast.Call):
                self.call(file, node, level)
            elif isinstance(node, _ast.Raise) and node.exc and file.dotted(node.exc) == "SystemExit":
                self.ceiling = GUARDED
            elif isinstance(node, (_ast.keyword, _ast.Dict, _ast.List, _ast.Tuple, _ast.Assign)):
                # A function that is kept for later may be called, and may end the program.
                for child in children(node):
                    kept = self.code.function(file, file.dotted(child))
                    if kept:
                        self.enter(*kept, GUARDED)

    def call(self, file: File, node: _ast.Call, level: int) -> None:
        name = file.dotted(node.func)
        is_exit = name in ("exit", "quit", "os._exit", "SystemExit") or name.endswith(".exit")
        if name.startswith("os.exec") or is_exit and not (node.args and literal(node.args[0])):
            self.ceiling = GUARDED
        # Whose method it is cannot be told, but any of that name may end the program.
        methods = self.code.methods.get(name.rpartition(".")[2], [])
        for home, method in methods:
            is_constructor = len(methods) == 1 and getattr(method, "name") == "__init__"
            self.enter(home, method, min(level, LIKELY) if is_constructor else GUARDED)
        callee = self.code.function(file, name)
        if callee:
            home, function = callee
            is_plain = all(home.dotted(getattr(one, "func", one)).endswith(PLAIN_DECORATORS)
                           for one in function.decorator_list)
            is_generator = any(isinstance(one, (_ast.Yield, _ast.YieldFrom)) for one in descendants(function))
            self.enter(home, function, GUARDED if is_generator else level if is_plain else min(level, LIKELY))
        # mp.spawn(train), fire.Fire(main)
        for argument in node.args:
            callee = self.code.function(file, file.dotted(argument))
            if callee:
                self.enter(*callee, min(level, LIKELY))


def surest_uses(code: Code) -> "dict[str, int]":
    """How surely each name is called, gone through or handed on. A loop is taken to run."""
    flow = Flow(code, enters_loops=True)
    flow.enter(code.files[0], code.files[0].tree, CERTAIN)
    uses = {}  # type: dict[str, int]
    for file in code.files:
        idle = {one for node in file.nodes if isinstance(node, _ast.Call)
                and file.dotted(node.func).endswith(("len", "print", *LAZY)) for one in node.args}
        idle |= {node.value for node in file.nodes
                 if isinstance(node, _ast.Attribute) and node.attr not in ("forward", "generate")}
        for node in file.nodes:
            if isinstance(getattr(node, "ctx", None), _ast.Load) and node not in idle:
                name = file.dotted(node).rpartition(".")[2]
                uses[name] = max(uses.get(name, LIKELY), flow.levels.get(node, GUARDED))
    return uses


def level_of_use(uses: "dict[str, int]", owner: "_ast.AST | None") -> int:
    """A loader or a compiled function does nothing until it is used. `owner` gives it its name."""
    name = getattr(owner.targets[0] if isinstance(owner, _ast.Assign) else None, "id", "") or getattr(
        owner, "name", "")
    level = uses.get(name, GUARDED) if name else CERTAIN
    # A method may be called by its package, as `forward` is.
    is_method = isinstance(owner, FUNCTIONS) and owner.col_offset > 0
    return max(level, LIKELY) if is_method else level


def changes_to_environment(file: File, node: "_ast.AST") -> "list[tuple[str, _ast.AST | None]]":
    """Each is a variable's name, or "*" for any, and its new value if that is plain."""
    # Under another name, it may be changed out of sight.
    is_copy = isinstance(node, _ast.Call) and file.dotted(node.func) in ("dict", "print", "sorted")
    if isinstance(node, (_ast.Assign, _ast.AugAssign, _ast.Call, _ast.Return)) and not is_copy and any(
            file.dotted(child) == "os.environ" for child in children(node)):
        return [("*", None)]
    if isinstance(node, (_ast.Assign, _ast.Delete, _ast.AugAssign, _ast.AnnAssign)):
        value = node.value if isinstance(node, _ast.Assign) else None
        return [(str(literal(subscript_key(part)) or "*"), value if part is target else None)
                for target in getattr(node, "targets", None) or [getattr(node, "target")]
                for part in descendants(target)
                if isinstance(part, _ast.Subscript) and file.dotted(part.value) == "os.environ"]
    name = file.dotted(node.func) if isinstance(node, _ast.Call) else ""
    if name in ("os.environ.setdefault", "os.environ.pop", "os.putenv", "os.unsetenv"):
        return [(str(literal(key) or "*"), None) for key in getattr(node, "args")[:1]]
    return [("*", None)] if name in ("os.environ.update", "os.environ.clear") or "dotenv" in name else []


def describe_calls(names: str, main_file: str, main_text: str, count: str, *rest: str) -> None:
    """`rest` is that many other files, and then the program's arguments."""
    wanted = names.split()
    files = [File(main_file, main_text.encode("utf-8", "surrogateescape") or read(main_file) or b"")]
    files += [File(path, read(path) or b"") for path in rest[:int(count)]]
    code = Code(files, list(rest[int(count):]))
    flow = Flow(code)
    sys.setrecursionlimit(5000)
    flow.enter(files[0], files[0].tree, CERTAIN)
    uses = {}  # type: dict[str, int]
    owners = {made: node for file in files for node in file.nodes for made in (
        [node.value] if isinstance(node, _ast.Assign) else getattr(node, "decorator_list", []))}

    def level_of(file: File, node: "_ast.AST") -> int:
        level = flow.levels.get(node, GUARDED)
        if level > GUARDED and file.dotted(getattr(node, "func", node)).endswith(LAZY):
            if not uses:
                uses.update(surest_uses(code))
            return min(level, level_of_use(uses, owners.get(node)))
        return level

    for file, node in ((file, node) for file in files for node in file.nodes):
        place = flow.levels.get(node, GUARDED), file.path, getattr(node, "lineno", 0)
        for variable, value in changes_to_environment(file, node):
            send(("sets", variable, *place, "0=" + code.value(file, value)))
        if isinstance(node, _ast.Subscript) and isinstance(node.ctx, _ast.Load):
            if file.dotted(node.value) == "os.environ":
                send(("call", "os.environ", *place, "0=" + code.value(file, subscript_key(node))))
        for decorator in getattr(node, "decorator_list", []):
            if not isinstance(decorator, _ast.Call) and file.dotted(decorator).split(".")[-1] in wanted:
                send(("call", file.dotted(decorator), level_of(file, decorator), *place[1:]))
        if isinstance(node, _ast.Call) and file.dotted(node.func).split(".")[-1] in wanted:
            arguments = [("**" if isinstance(one, _ast.Starred) else str(index), one)
                         for index, one in enumerate(node.args)]
            arguments += [(one.arg or "**", one.value) for one in node.keywords]
            send(("call", file.dotted(node.func), level_of(file, node), *place[1:],
                  *(key + "=" + code.value(file, one) for key, one in arguments)))
    send(("end",))
