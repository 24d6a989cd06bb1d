"""Really imports installed packages, to confirm a fault that reading predicted. Only such jobs pay for it."""
import os
import sys

from . import record, send
from .from_import import DYNAMIC


def forbid_core_dumps() -> None:
    try:
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    except ImportError:
        pass


def locate(name: str) -> None:
    """What a package provides may be the user's own code, so it is looked for and not run."""
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    if name not in sys.modules and finders == sys.meta_path and not any(
            finder.find_spec(name, None) for finder in finders):
        raise ModuleNotFoundError("No module named '%s'" % name, name=name)


def stand_in(name: str, file: str) -> None:
    """Replaces a standard module by one that has only the names that the user's file could define."""
    with open(file, "rb") as source:
        text = source.read()
    if file.endswith(".py") and not any(sign in text for sign in DYNAMIC):
        real = vars(__import__(name))
        sys.modules[name] = type(sys)(name)
        vars(sys.modules[name]).update({key: value for key, value in real.items() if key.encode() in text})


def really_import(script: str, subject: str) -> None:
    """Imports MODULE or MODULE:NAME as the script would, since some packages look at who imports them."""
    module, _, name = subject.partition(":")
    scope = {"__name__": "__main__", "__file__": script, "module": module, "names": [name] if name else []}
    exec(compile("found = __import__(module, fromlist=names)", script, "exec"), scope)
    if name and not hasattr(scope["found"], name):
        raise ModuleNotFoundError("cannot import name '%s' from '%s'" % (name, module), name=subject)


def confirm(script: str, *steps: str) -> None:
    """Each step is a subject to import, ?NAME to look for a module, or !NAME:FILE to stand in for one."""
    forbid_core_dumps()
    sys.argv = [script]
    setattr(sys.modules["__main__"], "__file__", script)
    answer = os.dup(1)
    for step in steps:
        os.dup2(2, 1)  # what the packages print must not get into the answer
        try:
            if step.startswith("?"):
                locate(step[1:])
            elif step.startswith("!"):
                stand_in(*step[1:].split(":", 1))
            else:
                really_import(script, step)
            record("tried", step, "", "")
        except BaseException as error:
            absent = error.name if isinstance(error, ModuleNotFoundError) else None
            first_line = str(error).partition("\n")[0]
            record("tried", step, "%s: %s" % (type(error).__name__, first_line), absent or "")
        os.dup2(answer, 1)
        send()
