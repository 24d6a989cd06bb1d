"""What a trial of all the job's imports adds to the guard, since sound jobs go through it too.

It holds back more, and notes where the trial differs from the job, so that no such difference refuses one.
"""
import os
import sys

from . import UNKNOWN
from .guard import OWN_CODE, Guard, withhold, words_in
from .search import STANDARD_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable

BUILDERS = ("cc", "c++", "gcc", "g++", "clang", "clang++", "nvcc", "hipcc", "ninja", "make", "cmake")
# With one of these a compiler only answers a question. ctypes finds libraries by the last.
QUESTIONS = ("--version", "-V", "-v", "-dumpversion", "-dumpfullversion", "-dumpmachine", "-Wl,-t")
XDG_FOLDERS = {".cache": "XDG_CACHE_HOME", ".config": "XDG_CONFIG_HOME", ".local/share": "XDG_DATA_HOME"}
OFFLINE = "importing it would use the network, which a trial never does"
OF_HOST, OF_PROCESS = ("/dev/", "/proc/", "/sys/"), ("/dev/null", "/dev/urandom", "/proc/self/")
OURS = os.path.dirname(__file__) + "/"


def is_between(file: str) -> bool:
    """Whether its code only passes a package's question on."""
    return file.startswith(("<", OURS)) or file.startswith(STANDARD_FOLDER + "/") and "-packages/" not in file


def asker() -> str:
    frame = sys._getframe()  # type: Any
    while frame and is_between(frame.f_code.co_filename):
        frame = frame.f_back
    return str(frame.f_code.co_filename) if frame else ""


class Looking:
    """Stands in for os.stat and its kin. A function would be bound where a class keeps it, as in pathlib."""

    def __init__(self, real: "Callable[..., object]", note: "Callable[[object], None]") -> None:
        self.real, self.note = real, note

    def __call__(self, path: object, *more: object, **options: object) -> object:
        self.note(path)
        return self.real(path, *more, **options)


class Watch:
    def __init__(self, guard: Guard, script_folder: str) -> None:
        self.guard = guard
        self.sought = []  # type: list[str]  # in the scratch folder, during this step
        self.absent = {}  # type: dict[str, str]  # files to fail on, each with the library that it needs
        # Those that a job may answer otherwise, each after the file that asked.
        self.questions = {}  # type: dict[tuple[str, str], None]
        self.guessed = {}  # type: dict[str, object]  # by file, a variable that it read and we do not know
        self.watch_variables()
        try:
            names = os.listdir(script_folder)
        except OSError:
            names = []
        self.own = {name.partition(".")[0]: os.path.join(script_folder, name) for name in names
                    if name.endswith((".py", ".so")) or "." not in name}
        for name in ("stat", "lstat", "access"):
            real = getattr(os, name)
            setattr(os, name, Looking(real, self.note))
            for kinds in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks,
                          os.supports_effective_ids):
                if real in kinds:
                    kinds.add(getattr(os, name))
        guard.watchers.update({"open": self.on_look, "os.listdir": self.on_list, "os.scandir": self.on_list,
                               "import": self.on_import, "ctypes.dlopen": self.on_dlopen,
                               "subprocess.Popen": self.on_start, "os.system": self.on_start,
                               "socket.getaddrinfo": self.on_network, "socket.connect": self.on_network})
        guard.hides = self.hides

    def ask(self, question: str) -> None:
        self.questions[asker(), question] = None

    def watch_variables(self) -> None:
        kind = type(os.environ)  # type: Any
        real = kind.__getitem__

        def get(environ: object, name: object) -> object:
            if UNKNOWN in self.guard.variables.get(str(name), ""):
                self.guessed[asker()] = name
            try:
                return real(environ, name)
            except KeyError:
                self.ask("read the unset variable %s" % (name,))
                raise
        kind.__getitem__ = get

    def hides(self, name: str) -> str:
        """The user's file that the job would import in place of this top-level module."""
        path = self.own.get(name, "")
        is_module = path.endswith((".py", ".so")) or path and os.path.isfile(path + "/__init__.py")
        is_torch = (path + "/").startswith(self.guard.torch)
        return path + OWN_CODE if is_module and not is_torch and name not in sys.builtin_module_names else ""

    def note(self, path: object) -> None:
        text = os.fspath(path) if isinstance(path, os.PathLike) else path
        if isinstance(text, str) and (text[:1] != "/" or text.startswith(self.guard.scratch)):
            self.sought.append(text)
        elif isinstance(text, str) and text.startswith(OF_HOST) and not text.startswith(OF_PROCESS):
            self.ask("looked at " + text)

    def missed(self) -> str:
        """A file that was sought in the empty folder, and that the job would have found."""
        real = self.guard.variables
        for path in dict.fromkeys(self.sought):
            name = os.path.relpath(os.path.join(self.guard.scratch, path), self.guard.scratch)
            places = [os.path.join(folder, name) for folder in (real.get("HOME", "/"), self.guard.directory)]
            places += [real[variable] + name[len(folder):] for folder, variable in XDG_FOLDERS.items()
                       if variable in real and name.startswith(folder + "/")]
            found = [place for place in places if os.path.exists(place)]
            if found and name not in (".", ".local", *XDG_FOLDERS) and not name.startswith(".."):
                return "it looks for %s, which a trial does not have" % found[0]
        return ""

    def on_look(self, arguments: "tuple[Any, ...]") -> None:
        self.note(arguments[0])

    def on_list(self, arguments: "tuple[Any, ...]") -> None:
        self.note(arguments[0])
        if str(arguments[0]).rstrip("/") in ("None", ".", self.guard.scratch):
            self.ask("listed the trial's empty folder")

    def on_network(self, arguments: "tuple[Any, ...]") -> None:
        if not isinstance(arguments[1], (str, bytes)) or len(arguments) > 2:
            raise PermissionError(withhold(OFFLINE))

    def on_start(self, arguments: "tuple[Any, ...]") -> None:
        """A build would outlast the trial's time, and leave its lock or half of its files."""
        self.ask("started a program")
        words = list(words_in(arguments[:2]))
        if any(os.path.basename(word) in BUILDERS for word in words) and not (
                "which" in words or any(word in QUESTIONS for word in words)):
            raise PermissionError(withhold("importing it would start a compiler, which a trial never does"))

    def lacks(self, file: object) -> str:
        if not self.absent or not isinstance(file, str):
            return ""
        library = self.absent.get(os.path.realpath(file) if "/" in file else file)
        return "%s: cannot open shared object file: No such file or directory" % library if library else ""

    def on_import(self, arguments: "tuple[Any, ...]") -> None:
        if self.lacks(arguments[1]):
            raise ImportError(self.lacks(arguments[1]), name=arguments[0], path=arguments[1])

    def on_dlopen(self, arguments: "tuple[Any, ...]") -> None:
        if self.lacks(arguments[0]):
            raise OSError(self.lacks(arguments[0]))
