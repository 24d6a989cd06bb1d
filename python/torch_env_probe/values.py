"""What the names and expressions of the user's code stand for, where that is the same on every run.

A value is a letter and a text: `i2`, `sgloo`, `l2` for a list of two, `eRANK` for an environment variable,
`n` for None and `?` for anything else. A `~` before it marks one that argparse would probably give.
"""
import _ast

from . import UNKNOWN
from .flow import literal, subscript_key


def children(node: "_ast.AST") -> "list[_ast.AST]":
    fields = [getattr(node, field, None) for field in node._fields]
    return [one for field in fields for one in (field if isinstance(field, list) else [field])
            if isinstance(one, _ast.AST)]


def descendants(node: "_ast.AST") -> "list[_ast.AST]":
    """In the order of the text, with the node itself."""
    found, left = [], [node]
    while left:
        found.append(left.pop())
        left.extend(reversed(children(found[-1])))
    return found


class File:
    def __init__(self, path: str, text: bytes) -> None:
        self.path = path
        self.tree = compile(text, path, "exec", _ast.PyCF_ONLY_AST, True)  # type: _ast.AST
        self.nodes = descendants(self.tree)
        self.aliases = {}  # type: dict[str, str]
        self.bindings = {}  # type: dict[str, int]  # in any scope
        self.definitions = {}  # type: dict[str, _ast.AST]
        for node in self.nodes:
            for alias in node.names if isinstance(node, (_ast.Import, _ast.ImportFrom)) else ():
                top = alias.name.split(".")[0]
                module = getattr(node, "module", None)
                self.aliases[alias.asname or top] = (
                    module + "." + alias.name if module else alias.name if alias.asname else top)
            if isinstance(node, _ast.Assign) and isinstance(node.targets[0], _ast.Name):
                self.definitions[node.targets[0].id] = node.value
            if isinstance(node, _ast.FunctionDef) and node.col_offset == 0:
                self.definitions[node.name] = node
            if isinstance(getattr(node, "ctx", None), _ast.Store) or isinstance(
                    node, (_ast.arg, _ast.alias, _ast.FunctionDef, _ast.ClassDef)):
                name = "." + node.attr if isinstance(node, _ast.Attribute) else next(
                    filter(None, (getattr(node, key, "") for key in ("id", "arg", "asname", "name"))), "")
                self.bindings[name] = self.bindings.get(name, 0) + 1
        self.called = {self.dotted(node.func).rpartition(".")[2] for node in self.nodes
                       if isinstance(node, _ast.Call)}
        self.may_rebind_any = "*" in self.aliases or bool(self.called & {"exec", "globals"})

    def dotted(self, node: "_ast.AST") -> str:
        """torch.distributed.barrier for dist.barrier; `.fit` for a method of what is not a name."""
        if isinstance(node, _ast.Attribute):
            return self.dotted(node.value) + "." + node.attr
        return self.aliases.get(node.id, node.id) if isinstance(node, _ast.Name) else ""

    def definition(self, name: str) -> "_ast.AST | None":
        return self.definitions.get(name) if self.bindings.get(name) == 1 else None


class Code:
    """The first file is the program."""

    def __init__(self, files: "list[File]", arguments: "list[str]") -> None:
        self.files = files
        self.options = {}  # type: dict[str, str]
        self.methods = {}  # type: dict[str, list[tuple[File, _ast.AST]]]  # a constructor by its class's name
        for file, node in ((file, node) for file in files for node in file.nodes):
            for one in node.body if isinstance(node, _ast.ClassDef) else ():
                if isinstance(one, _ast.FunctionDef):
                    name = getattr(node, "name") if one.name == "__init__" else one.name
                    self.methods.setdefault(name, []).append((file, one))
            if isinstance(node, _ast.Call) and file.dotted(node.func).endswith(".add_argument"):
                self.add_option(file, node, arguments)

    def add_option(self, file: File, call: _ast.Call, arguments: "list[str]") -> None:
        flags = [str(literal(one)) for one in call.args]
        settings = {one.arg: one.value for one in call.keywords}
        if not flags or not flags[0].startswith("-"):
            return
        name = next((flag for flag in flags if flag.startswith("--")), flags[0]).lstrip("-").replace("-", "_")
        name = str(literal(settings["dest"])) if "dest" in settings else name
        is_switch = "action" in settings and literal(settings["action"]) == "store_true"
        value = self.value(file, settings["default"]) if "default" in settings else "i0" if is_switch else "n"
        for word, following in zip(arguments, arguments[1:] + [""]):
            flag, sign, attached = word.partition("=")
            text = attached if sign else following
            if flag in flags:
                value = "i1" if is_switch else ("i" if text.lstrip("-").isdigit() else "s") + text
            elif flag.startswith("-") and any(one.startswith(flag) or len(one) == 2 and flag.startswith(one)
                                              for one in flags):
                value = "?"
        is_plain = (is_switch or "action" not in settings) and "nargs" not in settings and not any(
            UNKNOWN in word and (index == 0 or not arguments[index - 1].startswith("-"))
            for index, word in enumerate(arguments))
        is_changed = any(word.startswith("@") for word in arguments) or any(
            "." + name in one.bindings or one.called & {"set_defaults", "setattr"} for one in self.files)
        self.options[name] = value if is_plain and not is_changed and name not in self.options else "?"

    def module(self, name: str) -> "File | None":
        stem = "/" + name.strip(".").replace(".", "/")
        found = [file for file in self.files[1:] if file.path.endswith((stem + ".py", stem + "/__init__.py"))]
        return found[0] if len(found) == 1 else None

    def imported_by(self, node: "_ast.Import | _ast.ImportFrom") -> "list[File]":
        base = getattr(node, "module", None) or ""
        names = [base] + [base + "." + alias.name for alias in node.names]
        return [file for file in map(self.module, names) if file]

    def function(self, file: File, name: str) -> "tuple[File, _ast.FunctionDef] | None":
        module, _, last = name.rpartition(".")
        home = self.module(module) if module else file if name == last else None
        found = home.definition(last) if home else None
        return (home, found) if home and isinstance(found, _ast.FunctionDef) else None

    def value(self, file: File, node: "_ast.AST | None", depth: int = 0) -> str:
        if node is None or depth > 8:
            return "?"
        plain = literal(node)
        if isinstance(plain, (int, str)):
            return "s" + plain if isinstance(plain, str) else "i%d" % plain
        if type(node).__name__ in ("Constant", "NameConstant") and plain is None:
            return "n"
        if isinstance(node, _ast.UnaryOp) and isinstance(node.op, _ast.USub) and literal(node.operand) == 1:
            return "i-1"
        if isinstance(node, (_ast.List, _ast.Tuple)) and all(literal(one) is not None for one in node.elts):
            return "l%d" % len(node.elts)
        if isinstance(node, _ast.Name):
            may_change = file.may_rebind_any or any("." + node.id in one.bindings for one in self.files)
            return "?" if may_change else self.value(file, file.definition(node.id), depth + 1)
        if isinstance(node, _ast.Attribute) and file.dotted(node.value) in ("args", "opt", "opts"):
            return "~" + self.options.get(node.attr, "?")
        if isinstance(node, _ast.Subscript) and file.dotted(node.value) == "os.environ":
            key = literal(subscript_key(node))
            return "e%s" % key if key else "?"
        if isinstance(node, _ast.Call) and file.dotted(node.func) == "int" and len(node.args) == 1:
            return self.value(file, node.args[0], depth + 1)
        return "?"

    def outcome(self, file: File, test: "_ast.AST") -> "tuple[bool | None, bool]":
        """Whether a condition holds, and whether that is more than probable."""
        if isinstance(test, _ast.Compare) and file.dotted(test.left) == "__name__":
            is_usual = isinstance(test.ops[0], _ast.Eq) and literal(test.comparators[0]) == "__main__"
            return (file is self.files[0], True) if is_usual else (None, False)
        if isinstance(test, _ast.UnaryOp) and isinstance(test.op, _ast.Not) and file.dotted(
                getattr(test.operand, "func", test)) == "torch.distributed.is_initialized":
            return True, False
        value = self.value(file, test)
        return (value.lstrip("~") != "i0" if value.lstrip("~").startswith("i") else None), False
