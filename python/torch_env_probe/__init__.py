"""Describes, from the inside, the interpreter that a job will use. Runs on Python 3.6 and later.

Every job pays for compiling these files, so the package imports nothing that the interpreter has not already
loaded, writes annotations as strings, and imports its own rarer parts only when they are needed.
Imports run one way: from here to `walk`, to the helpers that it calls, to `source` and `search`.
"""
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .walk import Walk

# In a batch script's words and variables, what is known only when it runs. See prolog/batch/value.cpp.
UNKNOWN = "@unknown@"

# What start-up hooks and packages print must not get into the answer.
_answer = os.dup(1)
os.dup2(2, 1)


def begin(wants_site: str) -> "list[str]":
    """Finishes Python's start, and reads the arguments: other users could see them on a command line."""
    with open(0, "rb", closefd=False) as request:
        arguments = [os.fsdecode(field) for field in request.read().split(b"\0")[:-1]]
    if wants_site:
        from .start_up import start_up
        start_up()
    return arguments


def send(*records: "tuple[object, ...]") -> None:
    """Each record is the number of its fields, then the fields, each ended by a NUL."""
    with open(_answer, "wb", closefd=False) as output:
        for fields in records:
            text = "".join([str(field).replace("\0", "") + "\0" for field in (len(fields), *fields)])
            try:
                output.write(os.fsencode(text))
            except UnicodeError:
                output.write(text.encode("utf-8", "backslashreplace"))


def read_target(walk: "Walk", kind: str, text: str) -> None:
    source = walk.begin_plain_target(kind, text)
    if source and b"\0" not in source.text and len(source.text.decode("ascii", "ignore")) == len(source.text):
        walk.enter(source)
    else:
        from .targets import read_rare_target
        read_rare_target(walk, kind, text, source)


def describe(container: str, asks_for_help: str, kind: str, text: str, *worker: str) -> None:
    """`container` is the caller's own. `worker` is what a launcher runs, and where else that looks."""
    from .search import Search
    from .start_up import unrun
    from .walk import Walk

    walk = Walk(Search(), bool(asks_for_help))
    if os.environ.get("SINGULARITY_CONTAINER", container) != container:
        walk.record("contained", os.environ["SINGULARITY_CONTAINER"])
    walk.record("python", sys.executable, sys.prefix, sys.base_prefix)
    try:
        if unrun:
            from .start_up_code import read_start_up_code
            read_start_up_code(walk, unrun)
        read_target(walk, kind, text)
        if worker:
            from .targets import begin_workers
            if begin_workers(walk, worker[2]):
                read_target(walk, *worker[:2])
    except Exception as error:
        walk.record("crash", type(error).__name__)  # its text may quote the user's code
    send(*walk.records, *walk.search.describe(), ("end",))
