"""Describes, from the inside, the interpreter that a job will use. Runs on Python 3.6 and later.

Every job pays for compiling these files, so the package imports nothing that the interpreter has not already
loaded, writes annotations as strings, and imports its own rarer parts only when they are needed.
"""
import os
import sys

_records = []  # type: list[bytes]


def record(*fields: object) -> None:
    """Adds to the answer: the number of fields, then the fields, each ended by a NUL."""
    text = "".join([str(field).replace("\0", "") + "\0" for field in (len(fields),) + fields])
    try:
        _records.append(os.fsencode(text))
    except UnicodeError:
        _records.append(text.encode("utf-8", "backslashreplace"))


def send() -> None:
    with open(1, "wb", closefd=False) as output:
        output.write(b"".join(_records))
    del _records[:]


def describe(container: str, asks_for_help: str, *targets: str) -> None:
    """`container` is the caller's own. `targets`: the type and text of what is run, then of its worker."""
    from .search import Search
    from .walk import Walk

    if os.environ.get("SINGULARITY_CONTAINER", container) != container:
        record("contained", os.environ["SINGULARITY_CONTAINER"])
    record("python", sys.executable, sys.prefix, sys.base_prefix)
    search = Search()
    walk = Walk(search, bool(asks_for_help))
    try:
        walk.run(targets[0], targets[1])
        if targets[2:]:
            walk.run_worker(*targets[2:])
    except Exception as error:
        record("crash", repr(error))
    search.describe()
    record("end")
    send()
