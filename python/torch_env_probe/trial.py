"""Makes this process fit to import installed packages: it runs none of the user's code, and changes no file.

Whatever is held back is reported at once, since any later failure may be due to it.
"""
import os
import sys

from . import send
from .owner import is_users
from .start_up import unrun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

# Audit events that change files, and which of their arguments name those.
CHANGES = {
    "open": (0,), "os.mkdir": (0,), "os.remove": (0,), "os.rmdir": (0,), "os.truncate": (0,),
    "os.chmod": (0,), "os.utime": (0,), "os.rename": (0, 1), "os.link": (1,), "os.symlink": (1,),
    "shutil.rmtree": (0,), "sqlite3.connect": (0,)}
OWN_CODE = " is your own code, which is never run"
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_import_lines = []  # type: list[Any]  # ours, though they bear the script's name


def withhold(reason: str) -> str:
    send(("withheld", reason))
    return reason


class OwnCode:
    """A loader that refuses. The module can still be found, as it can in the job."""

    def __init__(self, file: str) -> None:
        self.file = file

    def refuse(self, *_: object) -> None:
        raise ImportError(withhold(self.file + OWN_CODE))

    create_module = exec_module = refuse


class Trial:
    """`scratch` is an empty folder. `torch` is the job's, which is tried however it was installed.

    `rest` is the job's sys.path, an empty word, and the arguments of the particular trial.
    """

    def __init__(self, scratch: str, torch: str, *rest: str) -> None:
        self.arguments = rest[rest.index("") + 1:]
        self.scratch = os.path.realpath(scratch)
        self.directory = os.getcwd()
        del unrun[:]  # the describing probe has read these
        beside = os.path.dirname(torch)
        self.torch = (torch + "/", beside + "/torchgen/", beside + "/functorch/") if torch else ()
        sys.path[:] = rest[:rest.index("")]
        sys.meta_path.insert(0, self)
        # Only now, because start-up finds the user's packages through some of these.
        for name in [name for name in os.environ if name.startswith("XDG_") and name.endswith("_HOME")]:
            del os.environ[name]
        os.environ.update(HOME=scratch, TMPDIR=scratch, PWD=scratch, PYTHONDONTWRITEBYTECODE="1")
        try:
            import resource
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        except ImportError:
            pass
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self.audit)

    def begin_step(self) -> None:
        os.chdir(self.scratch)  # each time, since some packages move to the project's root
        while unrun:  # met by a package that called site.addsitedir
            withhold(unrun.pop()[0] + OWN_CODE)

    def as_in_job(self, entry: str) -> str:
        """Where an entry that a package put on sys.path would lead from the job's working directory."""
        if entry.startswith(self.scratch):
            return self.directory + entry[len(self.scratch):]
        return os.path.join(self.directory, entry)

    def is_own(self, file: str) -> bool:
        file = os.path.abspath(file)
        is_empty = os.path.isfile(file) and os.path.getsize(file) == 0
        return not (is_empty or file.startswith(self.torch + (self.scratch + "/",))) and is_users(file)

    def find_spec(self, name: str, *where: "Any") -> "ModuleSpec | None":
        others = [finder for finder in sys.meta_path if not isinstance(finder, Trial)]
        specs = (finder.find_spec(name, *where) for finder in others if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.has_location and self.is_own(spec.origin or ""):
            spec.loader = OwnCode(spec.origin or "")  # type: ignore
        return spec

    def audit(self, event: str, arguments: "tuple[Any, ...]") -> None:
        # A package may load a file by its path, which asks no finder.
        file = getattr(arguments[0], "co_filename", "") if event == "exec" else ""
        if file and arguments[0] not in _import_lines and os.path.isfile(file) and self.is_own(file):
            raise ImportError(withhold(file + OWN_CODE))
        if event not in CHANGES or event == "open" and not arguments[2] & WRITING:
            return
        for file in [arguments[index] for index in CHANGES[event] if not isinstance(arguments[index], int)]:
            path = os.path.realpath(os.fsdecode(file))
            if not (path + "/").startswith((self.scratch + "/", "/dev/", "/proc/")) and not (
                    event == "os.mkdir" and os.path.exists(path)):
                raise PermissionError(withhold("importing it would change a file, which a trial never does"))


def really_import(script: str, subject: str) -> None:
    """Imports MODULE or MODULE:NAME as the script would, since some packages look at who imports them."""
    module, _, name = subject.partition(":")
    scope = {"__name__": "__main__", "__file__": script, "module": module, "names": [name] if name else []}
    _import_lines.append(compile("found = __import__(module, fromlist=names)", script, "exec"))
    exec(_import_lines[-1], scope)
    if name and not hasattr(scope["found"], name):
        raise ModuleNotFoundError("cannot import name '%s' from '%s'" % (name, module), name=subject)
