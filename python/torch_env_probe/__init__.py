"""Describes, from the inside, the interpreter that a job will use. Runs on Python 3.6 and later.

Every job pays for compiling these files, so the package imports nothing that the interpreter has not already
loaded, writes annotations as strings, and imports its own rarer parts only when they are needed.
"""
import os
import sys

_records = []  # type: list[tuple[object, bytes]]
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


def record(*fields: object) -> None:
    """Adds to the answer: the number of fields, then the fields, each ended by a NUL."""
    text = "".join([str(field).replace("\0", "") + "\0" for field in (len(fields),) + fields])
    try:
        _records.append((fields[0], os.fsencode(text)))
    except UnicodeError:
        _records.append((fields[0], text.encode("utf-8", "backslashreplace")))


def forget(*tags: str) -> None:
    _records[:] = [entry for entry in _records if entry[0] not in tags]


def send() -> None:
    with open(_answer, "wb", closefd=False) as output:
        output.write(b"".join([data for _, data in _records]))
    del _records[:]


def describe(container: str, asks_for_help: str, *targets: str) -> None:
    """`container` is the caller's own. `targets`: the type and text of what is run, then of its worker."""
    from .search import Search
    from .start_up import unrun
    from .walk import Walk

    if os.environ.get("SINGULARITY_CONTAINER", container) != container:
        record("contained", os.environ["SINGULARITY_CONTAINER"])
    record("python", sys.executable, sys.prefix, sys.base_prefix)
    search = Search()
    walk = Walk(search, bool(asks_for_help))
    try:
        if unrun:
            from .start_up_code import read_start_up_code
            read_start_up_code(walk, unrun)
        walk.run(targets[0], targets[1])
        if targets[2:]:
            walk.run_worker(*targets[2:])
    except Exception as error:
        record("crash", type(error).__name__)  # its text may quote the user's code
    search.describe()
    record("end")
    send()
