"""What a script does to the imports after it without hiding a module: it sets variables, or patches one."""
import _ast

from .flow import literal, subscript_key
from .source import CERTAIN, Reading, Source

# A trial has its own.
KEPT_VARIABLES = ("HOME", "TMPDIR", "PWD")


def record_variable(reading: Reading, source: Source, statement: "_ast.AST", level: int) -> bool:
    """Whether the statement surely sets a variable to a plain string, which a trial then does too."""
    way, parts = "", []  # type: str, list[_ast.expr]
    if isinstance(statement, _ast.Assign) and len(statement.targets) == 1:
        target = statement.targets[0]
        if isinstance(target, _ast.Subscript) and source.dotted(target.value) == "os.environ":
            way, parts = "set_variable", [subscript_key(target), statement.value]
    elif isinstance(statement, _ast.Expr) and isinstance(statement.value, _ast.Call):
        if source.dotted(statement.value.func) == "os.environ.setdefault":
            way, parts = "default_variable", statement.value.args
    words = [word for word in map(literal, parts) if isinstance(word, str) and "\0" not in word]
    if level < CERTAIN or len(words) != 2 or words[0] in KEPT_VARIABLES or not words[0].isidentifier():
        return False
    reading.record("variable", way, *words)
    return True


def note_change(reading: Reading, source: Source, node: "_ast.Attribute | _ast.Subscript") -> None:
    owner = source.dotted(node.value)
    if isinstance(node.ctx, _ast.Load):
        changes = owner == "matplotlib" or owner == "os.environ"
    else:
        changes = not owner.startswith("torch.backends") and (bool(owner) or source.has(b"environ"))
    if changes and not reading.prepared:
        reading.prepared = "%s:%d may prepare the import" % (source.file, node.lineno)
