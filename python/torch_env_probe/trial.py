"""Really takes steps in the job's interpreter, such as an import.

A kind of step is a method of Steps. What it returns is its answer, and what it raises is its failure.
"""
import os
import sys

from . import send
from .from_import import DYNAMIC
from .guard import Guard, OwnCode, withheld
from .source import read

HELPERS = {"preflight": "torch_env_probe.preflight", "watch": "torch_env_probe.blame"}


class Steps:
    def __init__(self, guard: Guard, script: str) -> None:
        self.guard = guard
        self.script = script

    def import_module(self, subject: str) -> None:
        """Imports MODULE or MODULE:NAME as the script would, since some packages look at who imports them."""
        module, _, name = subject.partition(":")
        scope = {"__name__": "__main__", "__file__": self.script, "module": module, "names": name.split()}
        code = compile("found = __import__(module, fromlist=names)", self.script, "exec")
        self.guard.ours.append(code)
        exec(code, scope)
        if name not in ("", "*") and not hasattr(scope["found"], name) and (
                subject.replace(":", ".") not in sys.modules):
            raise ModuleNotFoundError("cannot import name '%s' from '%s'" % (name, module), name=subject)

    require = import_module  # after `watch`; its failure is explained, and ends the trial as it would the job

    def watch(self, script_folder: str) -> None:
        self.watching = sys.modules["torch_env_probe.watch"].Watch(self.guard, script_folder)

    def lack(self, library: str, *files: str) -> None:
        """After `watch`: does as a machine would that has no such library, which these files need."""
        self.watching.absent.update(dict.fromkeys((library, *files), library))

    def set_variable(self, name: str, value: str) -> None:
        os.environ[name] = value

    def default_variable(self, name: str, value: str) -> None:
        os.environ.setdefault(name, value)

    def list_libraries(self) -> str:
        with open("/proc/self/maps", errors="surrogateescape") as maps:
            return "\n".join({line[line.index("/"):-1] for line in maps if ".so" in line and "/" in line})

    def explain(self, error: BaseException, first_withheld: int) -> bool:
        """Whether the job would have ended here."""
        try:
            fields = sys.modules["torch_env_probe.blame"].blame(error, self.watching, first_withheld)
        except Exception as ours:
            fields = ["stopped", "its failure could not be examined (%s)" % type(ours).__name__]
        send(("blame", *fields))
        return bool(fields[0] != "stopped")

    def find_module(self, name: str) -> None:
        """What a package provides may be the user's own code, so it is looked for and not run."""
        entries = [self.guard.as_in_job(str(entry)) for entry in sys.path]
        sys.path += [entry for entry in entries if entry not in sys.path]
        finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
        if name not in sys.modules and finders == sys.meta_path and not any(
                finder.find_spec(name, None) for finder in finders):
            raise ModuleNotFoundError("No module named '%s'" % name, name=name)

    def stand_in(self, name: str, file: str) -> None:
        """Replaces a standard module by one that has only the names that the user's file could define."""
        text = self.guard.aside(read, file) if file.endswith(".py") else None
        if text is not None and not any(sign in text for sign in DYNAMIC):
            real = vars(__import__(name))
            sys.modules[name] = type(sys)(name)
            vars(sys.modules[name]).update({key: real[key] for key in real if key.encode() in text})

    def load_library(self, file: str) -> None:
        if self.guard.is_own(file):
            OwnCode(file).refuse()
        import ctypes
        ctypes.CDLL(file)

    def preflight(self, plan: str, companion: str) -> object:
        for module in filter(None, ("torch", "torch.distributed", companion)):
            self.import_module(module)
        return sys.modules["torch_env_probe.preflight"].take_part(plan)

    def cudnn_version(self) -> object:
        return sys.modules["torch"].backends.cudnn.version()


def history(error: "BaseException | None") -> "list[str]":
    """The error and those behind it, which torch hides when its own second try fails too."""
    lines = []  # type: list[str]
    while error is not None and len(lines) < 10:
        lines.append("%s: %s" % (type(error).__name__, error))
        error = error.__cause__ or error.__context__
    return lines


def lists_in(words: "tuple[str, ...]") -> "list[tuple[str, ...]]":
    """Each is its length, then its words."""
    lists = []
    while words:
        end = int(words[0]) + 1
        lists.append(words[1:end])
        words = words[end:]
    return lists


def take_steps(*words: str) -> None:
    """Each result is sent at once, since the next step may kill the process."""
    (scratch, torch, script), path, *steps = lists_in(words)
    for step in steps:
        if step[0] in HELPERS:
            __import__(HELPERS[step[0]])  # under the guard, a copy in a home would be the user's code
    sys.path[:] = path
    sys.argv = [script]
    setattr(sys.modules["__main__"], "__file__", script)
    guard = Guard(scratch, torch)
    # A kind that does not exist is our mistake, and must not look like the job's.
    taker, process = Steps(guard, script), os.getpid()
    methods = [getattr(taker, step[0]) for step in steps]
    send(("started",))
    for method, step in zip(methods, steps):
        guard.begin_step()
        first_withheld = len(withheld)
        if step[0] == "require":
            taker.watching.sought.clear()
        try:
            try:
                answer = method(*step[1:])
            finally:
                if os.getpid() != process:  # a package has forked, and both came back
                    os._exit(0)
            send(("passed", "" if answer is None else answer))
        except BaseException as error:
            ends = step[0] == "require" and taker.explain(error, first_withheld)
            absent = error.name if isinstance(error, ModuleNotFoundError) else None
            send(("failed", absent or "", *history(error)))
            if ends:
                return
