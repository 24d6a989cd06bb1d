"""Really imports installed packages, to confirm a fault that reading predicted. Only such jobs pay for it."""
import sys

from . import send
from .from_import import DYNAMIC
from .trial import Trial, really_import


def locate(trial: Trial, name: str) -> None:
    """What a package provides may be the user's own code, so it is looked for and not run."""
    sys.path += [entry for entry in map(trial.as_in_job, map(str, sys.path)) if entry not in sys.path]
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


def confirm(*arguments: str) -> None:
    """Each step is a subject to import, ?NAME to look for a module, or !NAME:FILE to stand in for one."""
    trial = Trial(*arguments)
    script, *steps = trial.arguments
    sys.argv = [script]
    setattr(sys.modules["__main__"], "__file__", script)
    for step in steps:
        trial.begin_step()
        try:
            if step.startswith("?"):
                locate(trial, step[1:])
            elif step.startswith("!"):
                stand_in(*step[1:].split(":", 1))
            else:
                really_import(script, step)
            send(("tried", step, "", ""))
        except BaseException as error:
            absent = error.name if isinstance(error, ModuleNotFoundError) else None
            first_line = str(error).partition("\n")[0]
            send(("tried", step, "%s: %s" % (type(error).__name__, first_line), absent or ""))
