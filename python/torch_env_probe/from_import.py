"""The statement `from MODULE import NAMES`, where each name is an attribute or a submodule."""
import _ast

from .search import Module
from .source import DORMANT, GUARDED, Source, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .walk import Walk

# With one of these in its text, a module may have names that the text does not spell out.
DYNAMIC = (b"import *", b"__getattr__", b"globals()", b"locals()", b"vars(", b"sys.modules", b"exec(",
           b"setattr(", b"_convert", b"global_enum", b"lazy", b"Lazy")


def import_from(walk: "Walk", source: Source, node: "_ast.ImportFrom", level: int) -> None:
    name = node.module or ""
    if name == "__future__":
        source.lazy_annotations |= any(alias.name == "annotations" for alias in node.names)
        return
    if node.level:
        parts = source.package.split(".") if source.package else []
        if node.level > len(parts):
            from .faults import report_relative
            report_relative(walk, source, node, level)
            return
        name = ".".join(parts[:len(parts) - node.level + 1] + ([name] if name else []))
    module = walk.import_module(source, node.lineno, name, level)
    if level == DORMANT:
        return
    for alias in node.names:
        if alias.name == "*":
            import_all(walk, source, node.lineno, module, level)
            continue
        if module:
            import_name(walk, source, node.lineno, module, alias.name, walk.settle(level))
        walk.bind(source, alias.asname or alias.name, name + "." + alias.name, level)


def import_all(walk: "Walk", source: Source, line: int, module: "Module | None", level: int) -> None:
    source.has_star_import = True
    source.values.clear()
    if module and module.name == "sys":
        walk.distrust("%s:%d imports all of sys" % (source.file, line), True)
    if not module or module.name not in walk.sources:
        return
    walk.settle(level)
    origin = walk.sources[module.name][0]
    for name, meaning in list(origin.imported.items()):
        walk.bind(source, name, meaning, GUARDED)
    source.defined.update(dict.fromkeys(origin.defined))
    if module.folders and "__all__" in origin.defined:
        walk.distrust("%s:%d may import more of %s" % (source.file, line, module.name), False)


def import_name(walk: "Walk", source: Source, line: int, module: Module, name: str, level: int) -> None:
    own = walk.sources[module.name][0] if module.name in walk.sources else None
    if own and (name in own.defined or name in own.imported):
        return
    submodule = walk.search.find(module.name + "." + name, module) if module.folders else None
    if submodule:
        # An attribute of that name would be taken instead.
        hidden = own and (own.has_star_import or "__getattr__" in own.defined)
        walk.load(source, line, submodule, min(level, GUARDED) if hidden else level)
    elif level > GUARDED and not name.startswith("__") and lacks(walk, module, name):
        from .faults import report_missing_name
        report_missing_name(walk, source, line, module, name, level)


def lacks(walk: "Walk", module: Module, name: str) -> bool:
    """Whether the module's text leaves no way for it to define the name."""
    if not module.file.endswith(".py"):
        return module.is_namespace()
    if module.file not in walk.texts:
        try:
            walk.texts[module.file] = read(module.file)
        except OSError:
            walk.texts[module.file] = None
    text = walk.texts[module.file]
    return text is not None and name.encode() not in text and not any(sign in text for sign in DYNAMIC)
