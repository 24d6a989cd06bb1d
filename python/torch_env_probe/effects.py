"""Judges whether a statement could end the program, or change what a later import finds.

Only what is listed here as harmless leaves the later imports certain.
"""
import _ast

from .source import GUARDED, Source

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Iterator

    from .walk import Walk

HARMLESS_CALLS = frozenset("""
    builtins.abs builtins.all builtins.any builtins.bool builtins.bytes builtins.classmethod builtins.dict
    builtins.enumerate builtins.float builtins.frozenset builtins.hasattr builtins.int builtins.isinstance
    builtins.len builtins.list builtins.max builtins.min builtins.object builtins.print builtins.property
    builtins.range builtins.repr builtins.round builtins.set builtins.slice builtins.sorted
    builtins.staticmethod builtins.str builtins.sum builtins.tuple builtins.type builtins.zip
    argparse.ArgumentParser contextlib.contextmanager functools.cache functools.cached_property
    functools.lru_cache functools.partial functools.total_ordering functools.wraps logging.Formatter
    logging.StreamHandler logging.basicConfig logging.debug logging.getLogger logging.info logging.warning
    matplotlib.use numpy.arange numpy.array numpy.ones numpy.random.seed numpy.set_printoptions numpy.zeros
    os.cpu_count os.getcwd os.getenv os.getpid pathlib.Path pathlib.Path.cwd socket.gethostname
    sys.setrecursionlimit sys.stderr.write sys.stdout.flush sys.stdout.write time.perf_counter
    time.strftime time.time torch.arange torch.device torch.inference_mode
    torch.manual_seed torch.no_grad torch.ones torch.rand torch.randn torch.tensor
    torch.zeros
""".split())
HARMLESS_FAMILIES = (
    "abc.", "collections.", "dataclasses.", "datetime.", "enum.", "math.", "os.environ.", "os.path.",
    "random.", "re.", "torch.backends.", "torch.cuda.", "torch.nn.", "torch.set_",
    "torchvision.transforms.", "typing.", "warnings.")
# On a value that the user's own code did not make, since making one is a call that is not harmless.
HARMLESS_METHODS = frozenset("""
    absolute add_argument as_posix debug endswith format get info items join joinpath keys lower resolve
    setLevel setter split startswith strip upper values warning
""".split())
# Words that suggest the purpose of making modules available, in which case even a warning would be wrong.
PROVIDING = ("path", "modules", "site", "subprocess", "system", "pip", "install", "import", "exec", "root",
             "chdir", "setup", "init", "launch", "load", "build", "package")
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
DEFINITIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.ClassDef)


def nodes_of(node: "_ast.AST") -> "Iterator[_ast.AST]":
    """The node and all within it, except the blocks of statements, which are examined in their turn."""
    stack = [node]
    while stack:
        node = stack.pop()
        yield node
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, _ast.AST):
                stack.append(value)
            elif isinstance(value, list) and field not in BLOCKS:
                stack.extend(item for item in value if isinstance(item, _ast.AST))


def is_harmless_call(source: Source, function: "_ast.AST") -> bool:
    name = source.dotted(function)
    if name:
        return name in HARMLESS_CALLS or name.startswith(HARMLESS_FAMILIES)
    if not isinstance(function, _ast.Attribute) or function.attr not in HARMLESS_METHODS:
        return False
    owner = getattr(function.value, "id", "")
    return not isinstance(source.scope_of(owner).defined.get(owner), _ast.ClassDef)


def is_suspect(source: Source, node: "_ast.AST") -> bool:
    if isinstance(node, _ast.Call):
        return not is_harmless_call(source, node.func) or any(
            keyword.arg == "key" and not is_harmless_call(source, keyword.value) for keyword in node.keywords)
    if isinstance(node, DEFINITIONS):
        called = node.decorator_list + [keyword.value for keyword in getattr(node, "keywords", [])]
        # A decorator with arguments is a call, and is judged as one.
        return (getattr(node, "name") in ("__init_subclass__", "__class_getitem__") or not all(
            isinstance(item, _ast.Call) or is_harmless_call(source, item) for item in called))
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
        sign in source.text for sign in (b"sys.path", b"sys.modules", b"pip")) and any(
        isinstance(node, _ast.Call) and isinstance(node.func, _ast.Name) for node in suspects)


def examine(walk: "Walk", source: Source, statement: "_ast.AST", level: int) -> None:
    nodes = list(nodes_of(statement))
    suspects = [node for node in nodes if is_suspect(source, node)]
    if suspects and b"path" in source.text:
        from .paths import follow_path_edit
        if follow_path_edit(walk, source, statement, level):
            suspects = []
    if suspects:
        line = getattr(suspects[0], "lineno", 0)
        walk.distrust("%s:%d runs first" % (source.file, line), seems_to_provide(source, statement, suspects))

    value = None
    if isinstance(statement, _ast.Assign) and level > GUARDED and b"sys.path" in source.text:
        from .paths import evaluate
        value = evaluate(source, statement.value)
    for node in nodes:
        if isinstance(node, DEFINITIONS):
            source.defined[node.name] = node if level > GUARDED else None
        elif isinstance(node, _ast.Name) and not isinstance(node.ctx, _ast.Load):
            source.defined[node.id] = None
            source.values[node.id] = value if node in getattr(statement, "targets", ()) else None
