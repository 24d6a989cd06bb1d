"""The calls that can neither end a program with success nor make a module available."""
import _ast

from .flow import literal
from .source import Source

HARMLESS_CALLS = frozenset("""
    argparse.ArgumentParser builtins.abs builtins.all builtins.any builtins.bool builtins.bytes
    builtins.classmethod builtins.dict builtins.enumerate builtins.float builtins.frozenset builtins.hasattr
    builtins.int builtins.isinstance builtins.len builtins.list builtins.max builtins.min builtins.object
    builtins.print builtins.property builtins.range builtins.repr builtins.round builtins.set builtins.slice
    builtins.sorted builtins.staticmethod builtins.str builtins.sum builtins.tuple builtins.type builtins.zip
    contextlib.contextmanager functools.cache functools.cached_property functools.lru_cache functools.partial
    functools.total_ordering functools.wraps json.dumps json.load json.loads logging.Formatter
    logging.StreamHandler logging.basicConfig logging.debug logging.getLogger logging.info logging.warning
    matplotlib.use numpy.arange numpy.array numpy.ones numpy.random.seed numpy.set_printoptions numpy.zeros
    os.cpu_count os.getcwd os.getenv os.getpid pathlib.Path pathlib.Path.cwd socket.gethostname
    sys.setrecursionlimit sys.stderr.write sys.stdout.flush sys.stdout.write time.perf_counter time.strftime
    time.time torch.arange torch.device torch.inference_mode torch.manual_seed torch.no_grad torch.ones
    torch.rand torch.randn torch.tensor torch.zeros yaml.safe_load
""".split())
HARMLESS_FAMILIES = (
    "abc.", "collections.", "dataclasses.", "datetime.", "enum.", "math.", "os.environ.", "os.path.",
    "random.", "re.", "torch.backends.", "torch.cuda.", "torch.nn.", "torch.set_",
    "torchvision.transforms.", "typing.", "warnings.")
# On a value that the user's own code did not make, since making one is a call that is not harmless.
HARMLESS_METHODS = frozenset("""
    absolute add_argument addHandler as_posix close debug endswith exists flush format get info items
    join joinpath keys lower read read_text resolve setFormatter setLevel setter split startswith strip upper
    values warning write
""".split())
MODULE_SUFFIXES = (".py", ".pyc", ".so", ".zip", ".egg", ".whl")


def is_harmless(source: Source, function: "_ast.AST") -> bool:
    name = source.dotted(function)
    if name.startswith("builtins.") and name.endswith("Error"):
        return True
    if name:
        return name in HARMLESS_CALLS or name.startswith(HARMLESS_FAMILIES)
    return isinstance(function, _ast.Attribute) and function.attr in HARMLESS_METHODS and not is_own_class(
        source, function.value)


def is_own_class(source: Source, node: "_ast.AST") -> bool:
    name = getattr(node, "id", "")
    return isinstance(source.scope_of(name).defined.get(name), _ast.ClassDef)


def is_data_file(source: Source, node: "_ast.AST") -> bool:
    from .paths import evaluate
    path = evaluate(source, node)
    return path is not None and not str(path).endswith(MODULE_SUFFIXES)


def is_harmless_call(source: Source, call: "_ast.Call", asks_for_help: bool) -> bool:
    # sorted() and argparse call what they are given. argparse's own --help and --version end with success.
    for keyword in call.keywords:
        text = literal(keyword.value)
        if keyword.arg in ("key", "type", "action") and (
                text in ("help", "version") or text is None and not is_harmless(source, keyword.value)):
            return False
    method = getattr(call.func, "attr", "")
    if method in ("parse_args", "parse_known_args") and not source.dotted(call.func):
        return not (asks_for_help or call.args or call.keywords)
    if method in ("touch", "write_text"):
        return is_data_file(source, getattr(call.func, "value"))
    if source.dotted(call.func) == "builtins.open" and call.args:
        modes = call.args[1:2] + [keyword.value for keyword in call.keywords if keyword.arg in ("mode", None)]
        return all(literal(mode) in ("r", "rb", "rt") for mode in modes) or is_data_file(source, call.args[0])
    return is_harmless(source, call.func)
