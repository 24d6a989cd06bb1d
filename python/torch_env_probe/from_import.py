"""The statement `from MODULE import NAMES`, where each name is an attribute or a submodule."""
import _ast

from .search import Module
from .source import GUARDED, Reading, Source, read

# With one of these in its text, a module may have names that the text does not spell out.
DYNAMIC = (b"import *", b"__getattr__", b"globals()", b"locals()", b"vars(", b"sys.modules", b"exec(",
           b"setattr(", b"_convert", b"global_enum", b"lazy", b"Lazy")


def module_named(reading: Reading, source: Source, node: "_ast.ImportFrom", level: int) -> str:
    """Its absolute name. Empty if there is nothing to import."""
    name = node.module or ""
    if name == "__future__":
        source.lazy_annotations |= any(alias.name == "annotations" for alias in node.names)
        return ""
    if not node.level:
        return name
    parts = source.package.split(".") if source.package else []
    if node.level > len(parts):
        from .faults import report_relative
        report_relative(reading, source, node, level)
        return ""
    return ".".join(parts[:len(parts) - node.level + 1] + ([name] if name else []))


def import_all(reading: Reading, source: Source, line: int, module: "Module | None") -> None:
    source.has_star_import = True
    source.values.clear()
    if module and module.name == "sys":
        reading.distrust("%s:%d imports all of sys" % (source.file, line), True)
    if not module or module.name not in reading.sources:
        return
    origin = reading.sources[module.name][0]
    for name, meaning in list(origin.imported.items()):
        source.bind(name, meaning, GUARDED)
    source.defined.update(dict.fromkeys(origin.defined))
    if module.folders and "__all__" in origin.defined:
        reading.distrust("%s:%d may import more of %s" % (source.file, line, module.name), False)


def submodule_named(reading: Reading, source: Source, line: int, module: Module, name: str,
                    level: int) -> "tuple[Module, int] | None":
    """The module that the name loads, if it is one, and how surely."""
    own = reading.sources[module.name][0] if module.name in reading.sources else None
    if own and (name in own.defined or name in own.imported):
        return None
    if own is source and not (module.folders or own.has_star_import or name.startswith("__")) and (
            level > GUARDED and "__getattr__" not in own.defined and reading.search.hidden_copies(module)):
        from .faults import report
        report(reading, source, "shadow", level, line, module.name,
               "cannot import name '%s' from '%s'" % (name, module.name), reading.doubt)
        return None
    submodule = reading.search.find(module.name + "." + name, module) if module.folders else None
    if submodule:
        # An attribute of that name would be taken instead.
        hidden = own and (own.has_star_import or "__getattr__" in own.defined)
        return submodule, min(level, GUARDED) if hidden else level
    if level > GUARDED and not name.startswith("__") and lacks(reading, module, name):
        from .faults import report_missing_name
        report_missing_name(reading, source, line, module, name, level)
    return None


def lacks(reading: Reading, module: Module, name: str) -> bool:
    """Whether the module's text leaves no way for it to define the name."""
    if not module.file.endswith(".py"):
        return module.is_namespace()
    if module.file not in reading.texts:
        try:
            reading.texts[module.file] = read(module.file)
        except OSError:
            reading.texts[module.file] = None
    text = reading.texts[module.file]
    return text is not None and name.encode() not in text and not any(sign in text for sign in DYNAMIC)
