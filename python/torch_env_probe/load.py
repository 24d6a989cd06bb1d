"""Really loads what the model of ld.so says cannot be loaded. Only such jobs pay for it."""
import os
import sys

from . import send
from .trial import OwnCode, Trial, really_import


def take(trial: Trial, action: str, subject: str) -> None:
    if action == "import":
        really_import("-c", subject)
    elif action == "cudnn":
        sys.modules["torch"].backends.cudnn.version()
    elif trial.is_own(subject):
        OwnCode(subject).refuse()
    else:
        import ctypes
        ctypes.CDLL(subject)


def history(error: "BaseException | None") -> "list[str]":
    """The error and those behind it, which torch hides when its own second try fails too."""
    lines = []  # type: list[str]
    while error is not None and len(lines) < 10:
        lines.append("%s: %s" % (type(error).__name__, error))
        error = error.__cause__ or error.__context__
    return lines


def load(*arguments: str) -> None:
    """Each step is ACTION:SUBJECT. Its result is sent at once, since the next may kill the process."""
    trial = Trial(*arguments)
    sys.argv = ["-c"]
    send(("started",))
    for step in trial.arguments:
        trial.begin_step()
        errors = []
        try:
            take(trial, *step.split(":", 1))
        except BaseException as error:
            errors = history(error)
        send(("step", *errors))
    os._exit(0)
