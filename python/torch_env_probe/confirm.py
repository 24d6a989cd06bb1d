"""Really imports installed packages, to confirm a fault that reading predicted. Only such jobs pay for it."""
import os
import sys

from . import record, send


def attempt(script: str, subject: str) -> "BaseException | None":
    """Imports MODULE or MODULE:NAME as the script would, since some packages look at who imports them."""
    module, _, name = subject.partition(":")
    scope = {"__name__": "__main__", "__file__": script, "module": module, "name": name}
    try:
        exec(compile("found = __import__(module, fromlist=[name] if name else [])", script, "exec"), scope)
    except BaseException as error:
        return error
    if name and not hasattr(scope["found"], name):
        return ImportError("cannot import name '%s' from '%s'" % (name, module), name=subject)
    return None


def confirm(script: str, *subjects: str) -> None:
    sys.argv = [script]
    setattr(sys.modules["__main__"], "__file__", script)
    # What the packages print must not get into the answer.
    answer = os.dup(1)
    for subject in subjects:
        os.dup2(2, 1)
        error = attempt(script, subject)
        os.dup2(answer, 1)
        is_absent = isinstance(error, ModuleNotFoundError) or getattr(error, "name", "") == subject != (
            subject.partition(":")[0])
        record("tried", subject, "" if error is None else "%s: %s" % (type(error).__name__, error),
               getattr(error, "name", None) or "" if is_absent else "")
        send()
