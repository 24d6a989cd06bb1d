"""Follows a program's statements in the order that Python would run them, into the user's own modules."""
import _ast
import os
import sys

from .search import INSTALLED, OWN, STANDARD, Module
from .source import BLOCKS, CERTAIN, DORMANT, GUARDED, LIKELY, Reading, Source, read

# Parsing costs about a second per megabyte, and each file some ten lookups.
BYTE_LIMIT, FILE_LIMIT = 500000, 100
# Data is far denser than code: each line or item of a list takes a kilobyte of memory to parse.
PIECE_LIMIT = 30000
# A file with none of these can neither end the program nor provide a module.
ACTIVE = (b"import", b"exit", b"Exit", b"quit", b"exec", b"eval", b"open")
# These name something else in the job than they do here.
DESCRIPTORS = ("/dev/fd/", "/dev/stdin", "/proc/")


def eagerness(source: Source, node: "_ast.AST") -> int:
    """A lazy import happens only if its name is used."""
    is_lazy = hasattr(sys, "get_lazy_imports") and (
        getattr(node, "is_lazy") or source.has(b"__lazy_modules__") or sys.get_lazy_imports() == "all")
    return GUARDED if is_lazy else CERTAIN


class Walk(Reading):
    def begin_plain_target(self, kind: str, text: str) -> "Source | None":
        """The text of a script that can be read, or the code after -c. A copy runs with nothing beside it."""
        if kind == "code" and not (sys.version_info >= (3, 14) and text.lstrip("\n")[:1].isspace()):
            self.begin(os.getcwd())
            return Source("<string>", os.fsencode(text))
        is_file = kind in ("script", "copy") and not text.startswith(DESCRIPTORS) and os.path.isfile(text)
        if not is_file or not os.access(text, os.R_OK):
            return None
        self.begin("" if kind == "copy" else os.path.dirname(os.path.realpath(text)))
        content = read(text)
        if content is None:
            self.record("unread", text + " is larger than 2 MB")
        source = Source(os.path.join(os.getcwd(), text), content or b"")
        if sys.version_info < (3, 9):
            source.spelling = text
        return source

    def settle(self, level: int) -> int:
        """How sure a statement at `level` is, given all that came before it."""
        if self.pending and level > DORMANT:
            from .effects import examine
            pending, self.pending = self.pending, []
            for source, node, its_level in pending:
                examine(self, source, node, its_level)
        return min(level, LIKELY) if self.doubt else level

    def enter(self, source: Source, level: int = CERTAIN) -> None:
        self.sources[source.name] = source, level
        pieces = source.text.count(b",") + source.text.count(b"\n")
        if pieces > PIECE_LIMIT:
            self.record("unread", "%s has more than 30,000 lines and commas" % source.file)
            if any(word in source.text for word in ACTIVE):
                self.distrust(source.file + " was not read", True)
            return
        self.bytes_read += max(len(source.text), pieces * BYTE_LIMIT // PIECE_LIMIT) * (len(self.sources) > 1)
        self.record("source", source.file)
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
            from .annotations import check_annotations, evaluated_types
            if evaluated_types(source, node):
                check_annotations(self, source, node, self.settle(level))
        self.pending.append((source, node, level))
        may_call_function = source.functions and isinstance(node, _ast.Expr)
        if may_call_function or hasattr(node, "body") or hasattr(node, "cases"):
            from .flow import blocks_of
            for block in blocks_of(source, node, level):
                self.block(*block)

    def import_statement(self, source: Source, node: "_ast.Import | _ast.ImportFrom", level: int) -> None:
        if isinstance(node, _ast.Import):
            for alias in node.names:
                self.import_module(source, node.lineno, alias.name, self.settle(level))
                self.report_statement(source, node.lineno, alias.name, self.settle(level))
                top = alias.name.partition(".")[0]
                source.bind(alias.asname or top, alias.name if alias.asname else top, level)
            return
        from .from_import import import_all, module_named, submodule_named
        name, line = module_named(self, source, node, level), node.lineno
        module = self.import_module(source, line, name, level) if name else None
        for alias in node.names if name and level > DORMANT else ():
            settled = self.settle(level)
            self.report_statement(source, line, name + ":" + alias.name, settled)
            if alias.name == "*":
                import_all(self, source, line, module)
                continue
            submodule = module and submodule_named(self, source, line, module, alias.name, settled)
            if submodule:
                self.load(source, line, *submodule)
            source.bind(alias.asname or alias.name, name + "." + alias.name, level)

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
                from .faults import report_folder
                report_folder(self, source, line, current, level)
            self.load(source, line, module, self.settle(level))
        return module

    def load(self, source: Source, line: int, module: Module, level: int) -> None:
        if module.owner == STANDARD:
            return
        if module.owner == INSTALLED:
            if level > DORMANT and module.name not in self.foreign:
                self.foreign[module.name] = None
                self.record("earlier", module.name)
            self.report_import(source, line, module, level)
        elif level == DORMANT:
            self.record("unfollowed", module.file)
        elif module.file and (module.name not in self.sources or self.sources[module.name][1] < level):
            self.load_own(source, line, module, level)

    def report_statement(self, source: Source, line: int, subject: str, level: int) -> None:
        """For a trial to repeat, if it asks for an installed package."""
        package = self.search.found.get(subject.partition(":")[0].partition(".")[0])
        if level > DORMANT and package and package.owner == INSTALLED:
            self.record("statement", subject, GUARDED if self.may_provide else level, source.file, line,
                        self.doubt if level > GUARDED else "", self.prepared)

    def report_import(self, source: Source, line: int, module: Module, level: int) -> None:
        if level > self.reported.get(module.name, DORMANT - 1):
            self.reported[module.name] = level
            self.record("import", module.name, module.location(), max(level, GUARDED), source.file, line,
                        *self.search.hidden_copies(module))

    def load_own(self, source: Source, line: int, module: Module, level: int) -> None:
        text = None
        if self.bytes_read > BYTE_LIMIT or len(self.sources) > FILE_LIMIT:
            self.record("unread", "only the first 100 of the job's own modules, or 500 kB of them, are read")
        elif module.file.endswith(".py"):
            try:
                text = read(module.file)
                if text is None:
                    self.record("unread", module.file + " is larger than 2 MB")
            except OSError:
                pass
        elif module.file.endswith(".so") and "." not in module.name:
            self.report_import(source, line, module, level)
        if text is None:
            self.record("unfollowed", module.file)
            self.distrust(module.file + " was not read", True)
            return
        package = module.name if module.folders else module.name.rpartition(".")[0]
        self.enter(Source(module.file, text, module.name, package), level)
