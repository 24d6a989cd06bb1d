"""Reports what the walk finds wrong. A sound job never loads this."""
import _ast
import sys

from .search import OWN, Module
from .source import CERTAIN, GUARDED, LIKELY, Reading, Source

# The job would end at the first.
PROBLEM_LIMIT = 100


def release_needed(line: str) -> str:
    """The Python that introduced what a rejected line seems to use, if it is newer than this one."""
    signs = [
        ((3, 12), line.startswith("type ") and "=" in line),
        ((3, 12), line.startswith(("def ", "class ", "async def ")) and "[" in line.partition("(")[0]),
        ((3, 11), line.startswith("except*")),
        ((3, 10), line.startswith("match ") and line.partition("#")[0].rstrip().endswith(":")),
        ((3, 8), ":=" in line or line.startswith("def ") and ", /" in line),
        ((3, 7), line.startswith("from __future__ import annotations")),
    ]
    return next(("%d.%d" % release for release, seen in signs if seen and sys.version_info < release), "")


def line_of(source: Source, number: int) -> str:
    lines = source.text.splitlines()[max(number - 1, 0):max(number, 0)]
    return b"".join(lines).decode("utf-8", "replace").strip("\ufeff \t")


def before_values(source: Source, number: int) -> str:
    """A line that compiles, as far as its first string, number or comment: a secret could be in any."""
    line = line_of(source, number)
    if line_of(source, number - 1).endswith("\\") or any(sign in line for sign in ('"""', "'''", "}")):
        return ""  # it may begin inside a string
    for index, (previous, letter) in enumerate(zip(" " + line, line)):
        if letter == "#":
            return line[:index].rstrip()
        if letter in "'\"" or letter.isdigit() and not ("a" + previous).isidentifier():
            return line[:index] + "..."
    return line


def report(reading: Reading, source: Source, kind: str, level: int, number: int, subject: str, message: str,
           doubt: str = "", needs: str = "", guessed: bool = False) -> None:
    reading.problems += 1
    if reading.problems > PROBLEM_LIMIT:
        return
    # Any word of a line that does not compile may be a value. A job script expands its variables after -c.
    line = "" if kind == "syntax" or source.file == "<string>" else before_values(source, number)[:200]
    reading.record("problem", kind, level, source.file, number, subject, message, line,
                   doubt if level < CERTAIN else "", needs, int(guessed), len(reading.foreign))


def report_syntax(reading: Reading, source: Source, error: Exception, level: int) -> None:
    number = getattr(error, "lineno", 0) or 0
    # Some releases go on to quote the line's arguments.
    message = (getattr(error, "msg", None) or str(error)).partition(". Did you mean print(")[0]
    report(reading, source, "syntax", level, number, "", message, reading.doubt,
           release_needed(line_of(source, number)))


def report_import(reading: Reading, source: Source, line: int, name: str, message: str, level: int,
                  guessed: bool) -> None:
    report(reading, source, "import", GUARDED if reading.may_provide else max(level, GUARDED), line, name,
           message, reading.doubt if level > GUARDED else "", "", guessed)


def report_missing(reading: Reading, source: Source, line: int, name: str, parent: "Module | None",
                   level: int) -> None:
    if level <= GUARDED and name != "torch":
        return
    if parent and parent.owner == OWN and parent.is_namespace() and reading.foreign:
        level = min(level, LIKELY)  # an installed package may have put more of it on the path
    # A package that we have not read may register modules that have no file.
    guessed = parent is not None and parent.owner != OWN
    report_import(reading, source, line, name, "No module named '%s'" % name, level, guessed)


def report_missing_name(reading: Reading, source: Source, line: int, module: Module, name: str,
                        level: int) -> None:
    message = "cannot import name '%s' from '%s'" % (name, module.name)
    files = reading.search.listing((module.folders or [""])[0]) or ()
    if module.is_namespace() and "." not in module.name and not any(file.endswith(".py") for file in files):
        # A folder of data, such as datasets/ or wandb/, stands in for a package that is not installed.
        report_import(reading, source, line, module.name, message + ", which is only a folder", level, False)
    elif module.owner == OWN:
        report_import(reading, source, line, module.name + ":" + name, message, min(level, LIKELY), False)
    else:
        report_import(reading, source, line, module.name + ":" + name, message, level, True)


def report_folder(reading: Reading, source: Source, line: int, name: str, level: int) -> None:
    report(reading, source, "import", max(min(level, LIKELY), GUARDED), line, name, "",
           "there is only a folder of that name, with no __init__.py")


def report_relative(reading: Reading, source: Source, node: "_ast.ImportFrom", level: int) -> None:
    if level > GUARDED:
        problem = "beyond top-level package" if source.package else "with no known parent package"
        report_import(reading, source, node.lineno, "." * node.level + (node.module or ""),
                      "attempted relative import " + problem, level, False)
