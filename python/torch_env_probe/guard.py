"""Makes this process fit to import installed packages: it runs none of the user's code, and changes no file.

Whatever is held back is reported at once, since any later failure may be due to it.
"""
import os
import sys
from _thread import get_ident

from . import UNKNOWN, send
from .owner import is_kept_by_user, is_users
from .source import read
from .start_up import unrun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any, Callable, Iterator, TypeVar

    T = TypeVar("T")

# Audit events that change files, and which of their arguments name those.
CHANGES = {
    "open": (0,), "os.mkdir": (0,), "os.remove": (0,), "os.rmdir": (0,), "os.truncate": (0,),
    "os.chmod": (0,), "os.utime": (0,), "os.rename": (0, 1), "os.link": (1,), "os.symlink": (1,),
    "shutil.rmtree": (0,), "sqlite3.connect": (0,)}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
STARTS = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn")
# Programs that run nothing that they are given. The standard library asks them about Python and libraries.
READERS = ("file", "objdump")
SYSTEM = ("/usr/", "/bin/", "/sbin/", "/etc/", "/proc/", "/sys/")
OWN_CODE = " is your own code, which is never run"
CHANGING = "importing it would change a file, which a trial never does"

withheld = []  # type: list[str]


def withhold(reason: str) -> str:
    withheld.append(reason)
    send(("withheld", reason))
    return reason


def words_in(value: object) -> "Iterator[str]":
    """Of a command in any form. Each argument may itself be a shell's command."""
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from words_in(item)
    elif isinstance(value, (str, bytes, os.PathLike)):
        import shlex
        yield os.fsdecode(value)
        lexer = shlex.shlex(os.fsdecode(value), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            yield from (os.path.expandvars(word) for word in lexer)
        except ValueError:
            pass


def text_in(file: str) -> bytes:
    return (read(file) or b"").replace(b"\r\n", b"\n").strip() if os.access(file, os.R_OK) else b""


def starts_python(file: str) -> bool:
    if not os.path.isfile(file) or not os.access(file, os.X_OK):
        return False
    line = text_in(file).partition(b"\n")[0]
    return os.path.basename(file).startswith(("python", "pypy")) or line[:2] == b"#!" and b"python" in line


def is_quoting_source() -> bool:
    """Warnings and tracebacks read the script's lines, as torch does for each operator that it registers."""
    frame = sys._getframe()  # type: Any
    while frame and frame.f_globals.get("__name__") != "linecache":
        frame = frame.f_back
    return bool(frame)


class OwnCode:
    """A loader that refuses. The module can still be found, as it can in the job."""

    def __init__(self, file: str) -> None:
        self.file = file

    def refuse(self, *_: object) -> None:
        raise ImportError(withhold(self.file + OWN_CODE))

    create_module = exec_module = refuse


def leave_terminal() -> None:
    """A package that prompts on /dev/tty must neither reach the user nor be stopped for trying."""
    try:
        with open("/dev/tty", "rb", 0) as terminal:
            import fcntl
            import termios
            fcntl.ioctl(terminal, termios.TIOCNOTTY)
    except (OSError, ImportError, AttributeError):
        pass


class Guard:
    """`scratch` is an empty folder. `torch` is the job's, which is tried however it was installed."""

    def __init__(self, scratch: str, torch: str) -> None:
        self.scratch = os.path.realpath(scratch)
        self.directory = os.getcwd()
        beside = os.path.dirname(torch)
        self.torch = (torch + "/", beside + "/torchgen/", beside + "/functorch/") if torch else ()
        self.unwatched = []  # type: list[int]  # the threads that are reading for the guard itself
        self.ours = []  # type: list[object]  # code that only bears the script's name
        self.texts = {}  # type: dict[str, bytes]  # the user's files that were opened, and could be code
        self.published = set()  # type: set[str]
        self.variables = dict(os.environ)  # as the job has them
        # A Watch fills these in.
        self.watchers = {}  # type: dict[str, Callable[[tuple[Any, ...]], None]]
        self.hides = lambda name: ""  # type: Callable[[str], str]
        leave_terminal()
        del unrun[:]  # the describing probe has read these
        sys.meta_path.insert(0, self)
        # Only now, because start-up finds the user's packages through some of these.
        for name in [name for name in os.environ if name.startswith("XDG_") and name.endswith("_HOME")]:
            del os.environ[name]
        for name, value in self.variables.items():
            # Most are ranks and counts, which packages such as Lightning parse as they load.
            if UNKNOWN in value and "/" not in value:
                os.environ[name] = value.replace(UNKNOWN, "1")
        os.environ.update(HOME=scratch, TMPDIR=scratch, PWD=scratch, PYTHONDONTWRITEBYTECODE="1")
        try:
            import resource
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        except ImportError:
            pass
        if hasattr(sys, "addaudithook"):
            # Most events are of no interest, and there are very many.
            def audit(event: str, arguments: "tuple[Any, ...]") -> None:
                if event in CHECKS or event in watchers:
                    self.audit(event, arguments)
            watchers = self.watchers
            sys.addaudithook(audit)

    def begin_step(self) -> None:
        os.chdir(self.scratch)  # each time, since some packages move to the project's root
        while unrun:  # met by a package that called site.addsitedir
            withhold(unrun.pop()[0] + OWN_CODE)

    def as_in_job(self, entry: str) -> str:
        """Where an entry that a package put on sys.path would lead from the job's working directory."""
        if entry.startswith(self.scratch):
            return self.directory + entry[len(self.scratch):]
        return os.path.join(self.directory, entry)

    def aside(self, function: "Callable[..., T]", *arguments: object) -> "T":
        self.unwatched.append(get_ident())
        try:
            return function(*arguments)
        finally:
            self.unwatched.remove(get_ident())

    def is_own(self, file: str) -> bool:
        if file in self.published:
            return False
        path = os.path.abspath(file)
        if path.startswith(self.torch + (self.scratch + "/",)) or not self.aside(is_users, path):
            self.published.add(path)
            return False
        return not (os.path.isfile(path) and os.path.getsize(path) == 0)

    def is_own_file(self, file: str) -> bool:
        """One that is not Python's may well be the site's, outside any package."""
        if "/__pycache__/" in file or file in self.published or not os.path.isfile(file):
            return False
        file = os.path.abspath(file)
        is_suspect = file.endswith(".py") or not os.path.realpath(file).startswith(SYSTEM) and (
            is_kept_by_user(file))
        return is_suspect and self.is_own(file)

    def find_spec(self, name: str, *where: "Any") -> "ModuleSpec | None":
        if self.hides(name):
            raise ImportError(withhold(self.hides(name)))
        others = [finder for finder in sys.meta_path if not isinstance(finder, Guard)]
        specs = (finder.find_spec(name, *where) for finder in others if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        if spec and spec.has_location and self.is_own(spec.origin or ""):
            spec.loader = OwnCode(spec.origin or "")  # type: ignore
        return spec

    def audit(self, event: str, arguments: "tuple[Any, ...]") -> None:
        """A package may reach the user's code by its path, which asks no finder."""
        if get_ident() in self.unwatched:
            return
        if event in self.watchers:
            self.watchers[event](arguments)
        check = CHECKS.get("read" if event == "open" and not arguments[2] & WRITING else event)
        reason = check and self.aside(check, self, event, arguments)
        if reason:
            raise PermissionError(withhold(reason))


# Each gives the reason to stop an event, if there is one.

def check_reading(guard: Guard, event: str, arguments: "tuple[Any, ...]") -> str:
    """A Python file is never handed over. Another may be plain settings, so it is watched for instead."""
    file = "" if isinstance(arguments[0], int) else os.fsdecode(arguments[0])
    if not guard.is_own_file(file) or is_quoting_source():
        return ""
    if file.endswith(".py"):
        return file + OWN_CODE
    text = text_in(file)
    if b"(" in text or b"import" in text:
        guard.texts[file] = text
    return ""


def check_compiling(guard: Guard, event: str, arguments: "tuple[Any, ...]") -> str:
    if not guard.texts or not isinstance(arguments[0], (str, bytes)):
        return ""
    source = os.fsencode(arguments[0]).replace(b"\r\n", b"\n")
    return next((file + OWN_CODE for file, text in guard.texts.items() if text in source), "")


def check_running(guard: Guard, event: str, arguments: "tuple[Any, ...]") -> str:
    file = str(getattr(arguments[0], "co_filename", ""))
    if file in guard.published or file.startswith("<"):
        return ""
    is_own = arguments[0] not in guard.ours and os.path.isfile(file) and guard.is_own(file)
    return file + OWN_CODE if is_own else ""


def check_starting(guard: Guard, event: str, arguments: "tuple[Any, ...]") -> str:
    directory = os.fsdecode(event == "subprocess.Popen" and arguments[2] or ".")
    is_reader = os.path.basename(str(arguments[0])) in READERS
    for word in words_in(arguments[:1 if is_reader else 2]):
        for file in {os.path.join(folder, word) for folder in [directory] + os.get_exec_path()}:
            if starts_python(file):
                return "importing it would start another Python, which could run your own code"
            if guard.is_own_file(file):
                return file + OWN_CODE
    return ""


def check_changing(guard: Guard, event: str, arguments: "tuple[Any, ...]") -> str:
    for file in [arguments[index] for index in CHANGES[event] if not isinstance(arguments[index], int)]:
        path = os.path.realpath(os.fsdecode(file))
        is_free = (path + "/").startswith((guard.scratch + "/", "/dev/", "/proc/"))
        if (not is_free or path.startswith("/dev/shm/") and not path.startswith(guard.scratch)) and not (
                event == "os.mkdir" and os.path.exists(path)):
            return CHANGING
    return ""


CHECKS = {"read": check_reading, "compile": check_compiling, "exec": check_running,
          **dict.fromkeys(STARTS, check_starting), **dict.fromkeys(CHANGES, check_changing)}
