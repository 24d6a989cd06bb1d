"""Finds `X | Y` (Python 3.10) and `list[int]` (3.9) where an older Python would evaluate them."""
import _ast
import sys

from .effects import nodes_of
from .flow import subscript_key
from .source import LIKELY, Reading, Source

GENERIC_SINCE_3_9 = frozenset("""
    builtins.dict builtins.frozenset builtins.list builtins.set builtins.tuple builtins.type
    collections.Counter collections.OrderedDict collections.defaultdict collections.deque
    collections.abc.Callable collections.abc.Generator collections.abc.Iterable collections.abc.Iterator
    collections.abc.Mapping collections.abc.Sequence
""".split())
# Any other class may have a metaclass that defines `|`.
PLAIN_TYPES = frozenset("""
    argparse.Namespace numpy.ndarray os.PathLike pathlib.Path torch.Generator torch.Size torch.Tensor
    torch.device torch.dtype torch.nn.Module torch.optim.Optimizer torch.utils.data.DataLoader
    torch.utils.data.Dataset
""".split()) | GENERIC_SINCE_3_9


def is_none(node: "_ast.AST") -> bool:
    return type(node).__name__ in ("Constant", "NameConstant") and getattr(node, "value") is None


def is_plain_type(source: Source, node: "_ast.AST") -> bool:
    if isinstance(node, _ast.Subscript):
        return is_plain_type(source, node.value)
    name = source.dotted(node)
    if name.startswith("builtins."):
        return isinstance(getattr(sys.modules["builtins"], name[len("builtins."):], None), type)
    own = source.scope_of(node.id).defined.get(node.id) if isinstance(node, _ast.Name) else None
    if isinstance(own, _ast.ClassDef):
        return not own.keywords and all(source.dotted(base) in PLAIN_TYPES for base in own.bases) and all(
            source.dotted(getattr(item, "func", item)) == "dataclasses.dataclass"
            for item in own.decorator_list)
    return is_none(node) or name in PLAIN_TYPES or name.startswith("typing.") and not name[7:].isupper()


def evaluated_types(source: Source, node: "_ast.AST") -> "list[_ast.expr]":
    """The expressions of a statement that are evaluated as it runs, and may be types."""
    found = []  # type: list[_ast.expr | None]
    if isinstance(node, (_ast.FunctionDef, _ast.AsyncFunctionDef)) and not source.lazy_annotations:
        found = [item.annotation for item in nodes_of(node.args) if isinstance(item, _ast.arg)]
        found.append(node.returns)
    elif isinstance(node, _ast.AnnAssign) and not source.lazy_annotations and not source.is_function:
        found = [node.annotation]
    elif isinstance(node, _ast.Assign):
        found = [node.value]
    return [item for item in found if isinstance(item, (_ast.BinOp, _ast.Subscript))]


def too_new(source: Source, node: "_ast.AST") -> "tuple[str, bool] | None":
    """The Python that the expression needs, if this one is older, and whether that is sure."""
    if isinstance(node, _ast.BinOp) and isinstance(node.op, _ast.BitOr):
        inner = too_new(source, node.left) or too_new(source, node.right)
        sides = [is_plain_type(source, node.left), is_plain_type(source, node.right)]
        return ("3.10", all(sides) or bool(inner and inner[1])) if inner or any(sides) else None
    if not isinstance(node, _ast.Subscript):
        return None
    index = subscript_key(node)
    items = getattr(index, "elts", [index])
    items = [inner for item in items for inner in getattr(item, "elts", [item])]
    faults = [fault for fault in [too_new(source, item) for item in items] if fault]
    if sys.version_info < (3, 9) and source.dotted(node.value) in GENERIC_SINCE_3_9:
        return ("3.10" if any(fault[0] == "3.10" for fault in faults) else "3.9"), True
    return faults[0] if faults else None


def check_annotations(reading: Reading, source: Source, statement: "_ast.AST", level: int) -> None:
    for expression in evaluated_types(source, statement):
        fault = too_new(source, expression)
        if fault is None or not fault[1] and isinstance(statement, _ast.Assign):
            continue
        needs, is_sure = fault
        is_sure = is_sure and not source.scope_of("").has_star_import
        from .faults import report
        report(reading, source, "annotation", level if is_sure else min(level, LIKELY), expression.lineno,
               "alias" if isinstance(statement, _ast.Assign) else "annotation",
               "X | Y" if needs == "3.10" else "list[X] and the like",
               reading.doubt or "one of the types may provide for it", needs)
        return
