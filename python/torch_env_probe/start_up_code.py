"""Reads the user's start-up code, which was not run, for what it would do to the job's imports."""
from .source import CERTAIN, Source, read
from .walk import Walk


def read_start_up_code(walk: Walk, unrun: "list[tuple[str, str | None]]") -> None:
    walk.begin("")
    doubt = ""
    for file, line in unrun:
        text = line.encode() if line else read(file) if file.endswith(".py") else None
        walk.enter(Source(file, text or b"", file))
        walk.settle(CERTAIN)
        if text is None or walk.doubt or walk.foreign:
            doubt = doubt or file + " runs as Python starts, and is your own code"
    # Python goes on after an error in such code, so nothing in it is the job's fault or the job's import.
    walk.records = [record for record in walk.records
                    if record[0] not in ("problem", "import", "earlier", "statement")]
    walk.foreign.clear()
    walk.reported.clear()
    walk.search.base = walk.search.path
    walk.first_doubt = doubt
    walk.record("unrun", doubt)
