"""The rarer things that Python is told to run: a module, a folder, a launcher's worker, a missing file."""
import os
import sys

from .search import INSTALLED, OWN, Module
from .source import CERTAIN, Source, read
from .start_up import has_run
from .walk import BYTE_LIMIT, DESCRIPTORS, Walk


def read_rare_target(walk: Walk, kind: str, text: str, source: "Source | None") -> None:
    """`source` is given where the only rare thing is that its text is not plain ASCII."""
    if source:
        if kind == "code" or is_runnable_text(walk, source):
            walk.enter(source)
        return
    walk.begin(os.getcwd())
    if kind == "module":
        read_module(walk, text)
    elif kind == "script" and os.path.isdir(text):
        read_folder(walk, os.path.abspath(text))
    elif kind == "script" and not text.startswith(DESCRIPTORS):
        try:
            read(text)
            walk.record("unread", text + " is not a regular file")
        except NotADirectoryError:
            walk.record("unread", text + " may be inside an archive")
        except OSError as error:
            from .faults import report
            report(walk, Source(os.path.abspath(text), b""), "target", CERTAIN, 0, text, error.strerror or "")
    elif kind != "nothing":
        walk.record("unread", "the code cannot be read in advance")


def read_folder(walk: Walk, folder: str) -> None:
    walk.begin(folder, always=True)
    file = os.path.join(folder, "__main__.py")
    if os.access(file, os.R_OK):
        walk.enter(Source(file, read(file) or b""))
    elif not any(name.startswith("__main__.") for name in walk.search.listing(folder) or ["__main__."]):
        from .faults import report
        report(walk, Source(folder, b""), "target", CERTAIN, 0, folder, "It is a folder with no __main__.py")


def find_dotted(walk: Walk, name: str) -> "Module | None":
    package = name.rpartition(".")[0]
    parent = find_dotted(walk, package) if package else None
    return walk.search.find(name, parent) if parent or not package else None


def read_module(walk: Walk, name: str) -> None:
    command = Source("", b"")
    if any(sign in name for sign in " \t\n=@") and not find_dotted(walk, name):
        # Its arguments have slipped into the quotes, or it is an address. Neither must be taken for a name.
        from .faults import report
        report(walk, Source(os.path.abspath(name), b""), "target", CERTAIN, 0, name, "No such module")
        return
    package, _, _ = name.rpartition(".")
    parent = walk.import_module(command, 0, package, CERTAIN) if package else None
    if package and (parent is None or parent.folders is None and parent.owner != OWN):
        return
    level = walk.settle(CERTAIN)
    walk.report_statement(command, 0, package, level)
    module = walk.search.find(name, parent)
    if module is not None and module.folders is not None:
        walk.load(command, 0, module, level)
        walk.report_statement(command, 0, name, level)
        package, parent, name = name, module, name + ".__main__"
        level = walk.settle(level)
        module = walk.search.find(name, parent)
    if module is None:
        from .faults import report_missing
        report_missing(walk, command, 0, name, parent, level)
    elif module.file.endswith(".py") and os.access(module.file, os.R_OK):
        source = Source(module.file, read(module.file) or b"", "__main__", package)
        if module.owner == OWN:
            walk.enter(source, level)
        elif module.owner == INSTALLED and not name.startswith(("torch.", "pip.")):
            read_installed_program(walk, source, level)


def read_installed_program(walk: Walk, source: Source, level: int) -> None:
    """A trial must not start it, so only its own imports are tried, as those of a script are."""
    try:
        body = source.parse() if len(source.text) < BYTE_LIMIT else []
    except (SyntaxError, ValueError):
        return
    walk.block(source, body, level)


def begin_workers(walk: Walk, folder: str) -> bool:
    """Whether a launcher's workers find modules as this interpreter does, and in `folder`."""
    if not has_run or sys.flags.no_user_site != ("PYTHONNOUSERSITE" in os.environ) or (
            sys.flags.ignore_environment or getattr(sys.flags, "safe_path", False)):
        walk.record("unread", "the workers do not inherit the options of the launcher's interpreter")
        return False
    if folder:
        walk.search.base.append(os.path.realpath(folder))
    return True


def is_runnable_text(walk: Walk, source: Source) -> bool:
    """Deals with what Python treats otherwise in a script than compile() does in bytes."""
    text = source.text
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):
        from .faults import report
        report(walk, Source(source.file, b""), "syntax", CERTAIN, 0, "utf-16", "the file is saved as UTF-16")
        return False
    if b"\0" in text:
        walk.record("unread", source.file + " is not plain text")  # bytecode, a zip application
        return False
    if text.startswith(b"\xef\xbb\xbf"):
        return True
    lines = text.splitlines()
    for number, line in enumerate(lines, 1):
        # Before 3.14, a coding line does not cover the line above it.
        if number <= 2 and (declares_encoding(lines[:number])
                            or sys.version_info >= (3, 14) and declares_encoding(lines[:2])):
            break
        if not passes_for_utf8(line):
            from .faults import report
            report(walk, source, "syntax", CERTAIN, number, "encoding",
                   "the file is not UTF-8, and declares no other encoding")
            return False
    return True


def declares_encoding(lines: "list[bytes]") -> bool:
    """Whether the last of a file's first lines is a coding line, with only comments before it."""
    words = lines[-1].replace(b"coding=", b"coding:").split(b"coding:")[1:]
    names_one = any(word.lstrip(b" \t")[:1].isalnum() for word in words)
    return names_one and all(line.lstrip()[:1] in (b"#", b"") for line in lines)


def passes_for_utf8(line: bytes) -> bool:
    while True:
        try:
            line.decode("utf-8")
            return True
        except UnicodeDecodeError as error:
            line = line[error.start:]
        # Before 3.11, Python lets through whatever has the shape of UTF-8.
        length = 2 if line[0] < 0xE0 else 3 if line[0] < 0xF0 else 4
        followers = sum(0x80 <= byte < 0xC0 for byte in line[1:length])
        has_shape = 0xC0 <= line[0] < 0xF8 and followers == length - 1
        if sys.version_info >= (3, 11) or not has_shape:
            return False
        line = line[length:]
