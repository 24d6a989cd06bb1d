"""What is known of the user's code so far: of each file, and across them."""
import _ast
import os
import stat
import sys

from .search import Search

# How sure it is that a statement runs, and that its failure ends the job. DORMANT code is in a function.
DORMANT, GUARDED, LIKELY, CERTAIN = -1, 0, 1, 2
# The fields in which a statement holds others.
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
LARGEST_FILE = 2000000


def read(path: str) -> "bytes | None":
    """None for a huge file, and for a pipe or a device: what we read from one, the job would lose."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE:
        return None
    with open(path, "rb") as file:
        return file.read()


class Source:
    def __init__(self, file: str, text: bytes, name: str = "__main__", package: str = "") -> None:
        self.file = file
        self.spelling = file  # its __file__
        self.text = text
        self.name = name
        self.package = package
        self.imported = {}  # type: dict[str, str]  # np: numpy
        self.defined = {}  # type: dict[str, _ast.AST | None]  # None once its value is in doubt
        self.values = {}  # type: dict[str, object]  # strings and paths
        self.functions = {}  # type: dict[str, _ast.FunctionDef]  # not yet seen called
        self.outer = None  # type: Source | None
        self.is_function = False
        self.has_star_import = False
        self.lazy_annotations = False
        self.words = {}  # type: dict[bytes, bool]

    def has(self, word: bytes) -> bool:
        """Each statement asks, so the text is searched once."""
        if word not in self.words:
            self.words[word] = self.outer.has(word) if self.outer else word in self.text
        return self.words[word]

    def inner(self) -> "Source":
        """The scope of a class or a function in this one."""
        scope = Source(self.file, self.text, self.name, self.package)
        scope.outer, scope.spelling, scope.lazy_annotations = self, self.spelling, self.lazy_annotations
        return scope

    def scope_of(self, name: str) -> "Source":
        is_here = name in self.defined or name in self.imported
        return self if is_here or self.outer is None else self.outer.scope_of(name)

    def bind(self, name: str, meaning: str, level: int) -> None:
        if level == DORMANT:
            return
        self.values.pop(name, None)
        if level > GUARDED:
            self.defined.pop(name, None)
        elif self.imported.get(name, meaning) != meaning:
            self.defined[name] = None
        self.imported[name] = meaning

    def parse(self) -> "list[_ast.stmt]":
        tree = compile(self.text, self.file, "exec", _ast.PyCF_ONLY_AST, True)
        # Some errors, such as a misplaced `return`, are the compiler's and not the parser's.
        compile(self.text, self.file, "exec", 0, True)
        return tree.body  # type: ignore

    def dotted(self, node: "_ast.AST") -> str:
        """The full name that an expression refers to: numpy.load, builtins.int. Empty if it is unknown."""
        if isinstance(node, _ast.Attribute):
            owner = self.dotted(node.value)
            return owner and owner + "." + node.attr
        if not isinstance(node, _ast.Name):
            return ""
        scope = self.scope_of(node.id)
        if node.id in scope.defined:
            return ""
        if node.id in scope.imported:
            return scope.imported[node.id]
        return "builtins." + node.id if hasattr(sys.modules["builtins"], node.id) else ""


class Reading:
    def __init__(self, search: Search, asks_for_help: bool) -> None:
        self.search = search
        self.asks_for_help = asks_for_help
        self.records = []  # type: list[tuple[object, ...]]  # the answer
        self.first_doubt = ""  # start-up code that was not run, and may make any module available
        self.calls_left = 0
        self.bytes_read = 0
        self.problems = 0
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
        self.prepared = ""  # the first thing that could have changed what a package does as it is imported
        # Statements matter only to the imports after them, so they are examined when one comes.
        self.pending = []  # type: list[tuple[Source, _ast.AST, int]]

    def distrust(self, doubt: str, may_provide: bool) -> None:
        self.doubt = self.doubt or doubt
        self.may_provide = self.may_provide or may_provide

    def record(self, *fields: object) -> None:
        self.records.append(fields)
