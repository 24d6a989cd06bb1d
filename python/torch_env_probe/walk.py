"""Follows a program's statements in the order that Python would run them, into the user's own modules."""
import _ast
import os
import sys

from . import record
from .search import INSTALLED, OWN, STANDARD, Module, Search
from .source import BLOCKS, CERTAIN, DORMANT, GUARDED, LIKELY, Source, read

# Parsing costs about a second per megabyte, and each file some ten lookups.
BYTE_LIMIT, FILE_LIMIT = 500000, 100
# These name something else in the job than they do here.
DESCRIPTORS = ("/dev/fd/", "/dev/stdin", "/proc/")


def eagerness(source: Source, node: "_ast.AST") -> int:
    """A lazy import happens only if its name is used."""
    is_lazy = hasattr(sys, "get_lazy_imports") and (
        getattr(node, "is_lazy") or b"__lazy_modules__" in source.text or sys.get_lazy_imports() == "all")
    return GUARDED if is_lazy else CERTAIN


class Walk:
    def __init__(self, search: Search, asks_for_help: bool) -> None:
        self.search = search
        self.asks_for_help = asks_for_help
        self.first_doubt = ""  # start-up code that was not run, and may make any module available
        self.calls_left = 0
        self.bytes_read = 0
        self.reported = {}  # type: dict[str, int]
        self.foreign = {}  # type: dict[str, None]  # the installed modules imported so far, in order
        self.texts = {}  # type: dict[str, bytes | None]

    def begin(self, first: str, always: bool = False) -> None:
        is_safe = sys.flags.isolated or getattr(sys.flags, "safe_path", False)
        self.search.start("" if is_safe and not always else first)
        self.sources = {}  # type: dict[str, tuple[Source, int]]
        # The first thing that could have ended the program or changed what follows.
        self.doubt = self.first_doubt
        self.may_provide = bool(self.doubt)  # something seems meant to make modules available
        # Statements matter only to the imports after them, so they are examined when one comes.
        self.pending = []  # type: list[tuple[Source, _ast.AST, int]]

    def run(self, kind: str, text: str) -> None:
        is_file = kind == "script" and not text.startswith(DESCRIPTORS) and os.path.isfile(text)
        if is_file and os.access(text, os.R_OK):
            self.begin(os.path.dirname(os.path.realpath(text)))
            content = read(text)
            if content is None:
                record("unread", text + " is too large")
            source = Source(os.path.join(os.getcwd(), text), content or b"")
            if sys.version_info < (3, 9):
                source.spelling = text
            self.run_file(source)
        elif kind == "code" and not (sys.version_info >= (3, 14) and text.lstrip("\n")[:1].isspace()):
            self.begin(os.getcwd())
            self.enter(Source("<string>", os.fsencode(text)), CERTAIN)
        else:
            from .targets import run_target
            run_target(self, kind, text)

    def run_worker(self, kind: str, text: str, launcher: str) -> None:
        from .targets import run_worker
        run_worker(self, kind, text, launcher)

    def run_file(self, source: Source) -> None:
        if len(source.text.decode("ascii", "ignore")) != len(source.text) or b"\0" in source.text:
            from .targets import is_runnable_text
            if not is_runnable_text(source):
                return
        self.enter(source, CERTAIN)

    def distrust(self, doubt: str, may_provide: bool) -> None:
        self.doubt = self.doubt or doubt
        self.may_provide = self.may_provide or may_provide

    def settle(self, level: int) -> int:
        """How sure a statement at `level` is, given all that came before it."""
        if self.pending and level > DORMANT:
            from .effects import examine
            pending, self.pending = self.pending, []
            for source, node, its_level in pending:
                examine(self, source, node, its_level)
        return min(level, LIKELY) if self.doubt else level

    def enter(self, source: Source, level: int) -> None:
        self.sources[source.name] = source, level
        record("source", source.file)
        try:
            body = source.parse()
        except (SyntaxError, ValueError) as error:
            from .faults import report_syntax
            report_syntax(self, source, error, level)
            return
        self.block(source, body, level)

    def block(self, source: Source, body: "list[_ast.stmt]", level: int) -> None:
        for node in body:
            if isinstance(node, (_ast.Import, _ast.ImportFrom)):
                self.import_statement(source, node, self.settle(min(level, eagerness(source, node))))
            elif level == DORMANT:
                for field in BLOCKS:
                    self.block(source, getattr(node, field, []), level)
            elif not (isinstance(node, _ast.Expr) and type(node.value).__name__ in ("Constant", "Str")):
                self.statement(source, node, level)

    def statement(self, source: Source, node: "_ast.stmt", level: int) -> None:
        if sys.version_info < (3, 10) and level > GUARDED:
            from .annotations import check_annotations
            check_annotations(self, source, node, level)
        self.pending.append((source, node, level))
        may_call_function = source.functions and isinstance(node, _ast.Expr)
        if may_call_function or hasattr(node, "body") or hasattr(node, "cases"):
            from .flow import follow
            follow(self, source, node, level)

    def import_statement(self, source: Source, node: "_ast.Import | _ast.ImportFrom", level: int) -> None:
        if isinstance(node, _ast.Import):
            for alias in node.names:
                self.import_module(source, node.lineno, alias.name, self.settle(level))
                top = alias.name.partition(".")[0]
                self.bind(source, alias.asname or top, alias.name if alias.asname else top, level)
        else:
            from .from_import import import_from
            import_from(self, source, node, level)

    def bind(self, source: Source, name: str, meaning: str, level: int) -> None:
        if level == DORMANT:
            return
        source.values.pop(name, None)
        if level > GUARDED:
            source.defined.pop(name, None)
        elif source.imported.get(name, meaning) != meaning:
            source.defined[name] = None
        source.imported[name] = meaning

    def import_module(self, source: Source, line: int, name: str, level: int) -> "Module | None":
        module = None  # type: Module | None
        for part in name.split("."):
            parent = module
            if parent and parent.folders is None and parent.owner != OWN:
                return None  # os.path, six.moves: only running the parent would tell
            current = parent.name + "." + part if parent else part
            module = self.search.find(current, parent)
            if module is None:
                from .faults import report_missing
                report_missing(self, source, line, current, parent, self.settle(level))
                return None
            if current == "torch" and module.is_namespace():
                from .faults import report
                report(source, "import", max(min(level, LIKELY), GUARDED), line, current, "",
                       "there is only a folder of that name, with no __init__.py")
            self.load(source, line, module, self.settle(level))
        return module

    def load(self, source: Source, line: int, module: Module, level: int) -> None:
        if module.owner == STANDARD:
            return
        if module.owner == INSTALLED:
            if level > DORMANT and module.name not in self.foreign:
                self.foreign[module.name] = None
                record("earlier", module.name)
            self.report_import(source, line, module, level)
        elif level == DORMANT:
            record("unfollowed", module.file)
        elif module.file and (module.name not in self.sources or self.sources[module.name][1] < level):
            self.load_own(source, line, module, level)

    def report_import(self, source: Source, line: int, module: Module, level: int) -> None:
        if level > self.reported.get(module.name, DORMANT - 1):
            self.reported[module.name] = level
            record("import", module.name, module.location(), max(level, GUARDED), source.file, line,
                   *self.search.hidden_copies(module))

    def load_own(self, source: Source, line: int, module: Module, level: int) -> None:
        text = None
        if self.bytes_read > BYTE_LIMIT or len(self.sources) > FILE_LIMIT:
            record("unread", "only the first of the job's own modules were read")
        elif module.file.endswith(".py"):
            try:
                text = read(module.file)
            except OSError:
                pass
        elif module.file.endswith(".so") and "." not in module.name:
            self.report_import(source, line, module, level)
        if text is None:
            record("unfollowed", module.file)
            self.distrust(module.file + " was not read", True)
            return
        self.bytes_read += len(text)
        package = module.name if module.folders else module.name.rpartition(".")[0]
        self.enter(Source(module.file, text, module.name, package), level)
