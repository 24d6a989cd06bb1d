"""Reads a failed import for its cause: what is missing, of which package, and who wanted it.

The standard modules that it needs are imported only then, so that a trial that passes does not pay for them.
"""
import os
import sys

from .guard import CHANGING, withheld
from .owner import metadata_of, published_files, text_of
from .search import STANDARD_FOLDER
from .watch import OFFLINE, Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from typing import Iterator

# Each kind of error gives a module or a file, and the name that it lacks.
KINDS = (
    ("library", r"()([^\s/:'\"]+): cannot open shared object file"),
    ("linking", r"\(required by (/[^)]+)\)()"),
    ("linking", r"(/\S+): undefined symbol: (\w+)"),
    ("name", r"cannot import name '(?P<name>\w+)' from '([\w.]+)'"),
    ("name", r"^module ['\"]([\w.]+)['\"] has no attribute ['\"](\w+)['\"]"),
    ("module", r"^No module named '([\w.]+)'()"))
HARDWARE = r"cuda|gpus?|nvidia|nvml|rocm|hip|hsa|npu|xpu|tpu|drivers?|devices?|accelerators?|cpu|avx\w*"
IN_JOB = r"slurm|rank|world_size|master_addr|pmix?|display|hostname"
RESOURCES = r"memory|threads?|map segment|quota|space left|open files|resource|permission|connect\w*"
DRIVERS = ("libcuda.", "libnvidia-", "libnvcuvid", "libamdhip", "libhsa-", "libdrm", "libascend", "libze_")
# Errors that a package makes of itself. The others are about its surroundings.
OWN_ERRORS = (ImportError, AttributeError, TypeError, NameError, ValueError, SyntaxError, RuntimeError,
              AssertionError)
ON_HOST = "it may be due to this host's hardware, or to there being no job yet"


def mentions(text: str, *patterns: str) -> bool:
    import re
    return bool(re.search("(?<![a-z])(%s)(?![a-z])" % "|".join(patterns), text.lower()))


def chain_of(error: "BaseException | None") -> "list[BaseException]":
    chain = []  # type: list[BaseException]
    while error is not None and len(chain) < 10:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def kind_of(error: BaseException) -> "tuple[str, str, str]":
    import re
    for kind, pattern in KINDS:
        found = re.findall(pattern, str(error))
        if found and kind == "library":
            return kind, getattr(error, "path", None) or "", " ".join({name: 0 for _, name in found})
        if found:
            subject, name = found[0][::-1] if "?P" in pattern else found[0]
            return kind, subject, name
    return "syntax" if isinstance(error, SyntaxError) else "", "", ""


def lines_of(error: BaseException) -> "Iterator[tuple[str, int]]":
    trace = error.__traceback__
    while trace:
        yield trace.tb_frame.f_code.co_filename, trace.tb_lineno
        trace = trace.tb_next


def statements(file: str) -> "Iterator[tuple[ast.AST, str]]":
    """Each with the conditions that it is under, as text."""
    import ast

    def within(node: "ast.AST", conditions: str) -> "Iterator[tuple[ast.AST, str]]":
        if isinstance(node, (ast.If, ast.While)):
            conditions += " " + ast.dump(node.test)
        elif isinstance(node, ast.Try):
            conditions += " try:"
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield child, conditions
                # A handler runs because of what was tried.
                tried = [ast.dump(line) for line in getattr(node, "body", ())] if isinstance(
                    child, ast.ExceptHandler) else []
                yield from within(child, " ".join([conditions] + tried))
    try:
        return within(ast.parse(os.fsencode(text_of(file)) if file.endswith(".py") else b""), "")
    except (SyntaxError, ValueError):
        return iter(())


def is_under_question_of_host(file: str, line: int) -> bool:
    return any(getattr(node, "lineno", 0) <= line <= getattr(node, "end_lineno", 0)
               and mentions(conditions, HARDWARE, IN_JOB) for node, conditions in statements(file))


def may_define_elsewhere(file: str, name: str) -> bool:
    """Whether the module defines the name only if something works, or on some hardware."""
    for node, conditions in statements(file):
        if "TYPE_CHECKING" in conditions:
            continue
        names = [getattr(node, "asname", None) or getattr(node, "name", "")]
        names += [getattr(target, "id", "") for target in getattr(node, "targets", ())]
        is_conditional = "try:" in conditions or mentions(conditions, HARDWARE, IN_JOB)
        if (name in names or "*" in names) and is_conditional:
            return True
        # A lazy module lists its names as strings.
        if hasattr(node, "value") and mentions(conditions, HARDWARE) and (
                repr(name) in sys.modules["ast"].dump(node)):
            return True
    return False


def doubt_about(error: BaseException, chain: "list[BaseException]", kind: str, name: str, file: str,
                lines: "list[tuple[str, int]]") -> str:
    text = "\n".join(map(str, chain))
    if any(driver in text for driver in DRIVERS):
        return "it needs an accelerator's driver, which the nodes may have"
    if any(is_under_question_of_host(*line) for line in lines) or (
            kind == "name" and may_define_elsewhere(file, name)):
        return ON_HOST
    if kind:
        return ""
    last = text_of(lines[-1][0]).splitlines()[lines[-1][1] - 1:lines[-1][1]] if lines else []
    # A folder's name says nothing of the error.
    words = " ".join(word for word in text.split() + last if "/" not in word)
    is_own = isinstance(error, OWN_ERRORS) and not mentions(words, HARDWARE, IN_JOB, RESOURCES)
    return "" if is_own else ON_HOST


def question_behind(file: str, watch: Watch) -> str:
    """What the file that raised an error, or another of its package, had asked of its surroundings."""
    package = party_of(file, False)[0]
    for asker, question in watch.questions:
        # A package reads many settings that nobody sets. torch asks about hardware whatever happens.
        is_weighty = not question.startswith("read ") or mentions(question, HARDWARE, IN_JOB)
        if asker == file or is_weighty and package != "torch" and party_of(asker, False)[0] == package:
            return "before it failed it %s, and a job may get another answer" % question
    asks_for_gpu = any(call in text_of(file) for call in ("cuda.is_available(", "cuda.device_count("))
    return ON_HOST if asks_for_gpu and package != "torch" else ""


def signs_of_age(metadata: str) -> str:
    """Installers keep no date of release. These grow with it: a copyright's year, and two versions."""
    import re
    years = [b"0"]
    names = [name for name in published_files(metadata) if name.endswith(".py") or "LICENSE" in name]
    for name in sorted(names)[:3000]:
        try:
            with open(os.path.join(os.path.dirname(metadata), name), "rb") as file:
                years += re.findall(rb"Copyright[^\n]*(20\d\d)", file.read(200))
        except OSError:
            pass
    text = text_of(metadata + "/METADATA")
    versions = [(re.findall(field + r": *(?:>= *)?([\d.]+)", text) or ["0"])[0]
                for field in ("Requires-Python", "Metadata-Version")]
    # torch's own tools keep to an old format, and a package that pip has compiled here has the latest.
    return " ".join([max(years).decode()] + versions[:1 if "/torch-" in metadata else 2])


def party_of(file: str, with_age: bool) -> "tuple[str, str, str]":
    """The top-level package, its metadata folder and its signs of age."""
    entries = [entry for entry in sys.path if isinstance(entry, str) and file.startswith(entry + "/")]
    entry = max(entries, key=len, default=STANDARD_FOLDER)
    if entry == STANDARD_FOLDER or entry.endswith("/lib-dynload"):
        return "", "", ""
    metadata = metadata_of(file)
    return (file[len(entry) + 1:].partition("/")[0].partition(".")[0], metadata,
            signs_of_age(metadata) if metadata and with_age else "")


def file_of(module: str) -> str:
    """Of the module, or of the nearest package above it that was imported."""
    while module and not vars(sys.modules.get(module, sys)).get("__file__"):
        module = module.rpartition(".")[0]
    return str(vars(sys.modules[module])["__file__"]) if module else ""


def leftover_folder(module: str) -> str:
    """One with no code, such as an uninstalled package leaves. Python takes it for a package."""
    folders = list(vars(sys.modules.get(module, sys)).get("__path__", ()))
    has_code = any(name.endswith((".py", ".so")) and (name.endswith(".py") or parent in folders)
                   for folder in folders for parent, _, names in os.walk(folder) for name in names)
    return "" if has_code or not folders or "." in module else str(folders[0])


def blame(error: BaseException, watch: Watch, first_withheld: int) -> "list[str]":
    """The fields of Blame in prolog/imports/attempt.hpp. `first_withheld` is where this step's begin."""
    chain = chain_of(error)
    stop = next((reason for reason in withheld if any(reason in str(link) for link in chain)), "")
    if stop:
        return ["stopped", stop]
    mild = [reason for reason in withheld[first_withheld:] if reason in (CHANGING, OFFLINE)]
    unlike = mild[0] if mild else watch.missed()
    # Lazy modules and helpful packages wrap the error that tells.
    telling = [link for link in chain if kind_of(link)[0]]
    root = ([link for link in telling if link.__cause__ not in telling]
            + [link for link in chain if not link.__cause__] + [error])[0]
    kind, subject, name = kind_of(root)
    lines = [line for link in chain[:chain.index(root) + 1] for line in lines_of(link)]
    if isinstance(root, SyntaxError):
        lines.append((root.filename or "", 0))
    tops = {line: party_of(line[0], False)[0] for line in lines if line[0] != sys.argv[0]}
    lines = [line for line in lines if tops.get(line)]
    if not unlike and lines and lines[-1][0] in watch.guessed:
        unlike = "it reads %s, which is known only when the script runs" % watch.guessed[lines[-1][0]]
    file = file_of(subject) if kind in ("name", "module") else subject
    if kind == "name" and not file:
        file = getattr(root, "path", None) or ""
    if kind in ("name", "module") and not file and leftover_folder(subject.partition(".")[0]):
        kind, file = "folder", leftover_folder(subject.partition(".")[0])
    files = [file] + list({tops[line]: line[0] for line in lines[::-1]}.values())
    parties = [party_of(each, kind in ("name", "module") and index < 3) for index, each in enumerate(files)]
    return [kind, "%s: %s" % (type(root).__name__, root), subject, name, file,
            doubt_about(root, chain, kind, name, file, lines), unlike,
            next((reason for reason in withheld if reason not in (CHANGING, OFFLINE)), ""),
            "" if kind or not lines else question_behind(lines[-1][0], watch),
            *[field for party in parties for field in party]]
