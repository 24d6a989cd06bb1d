"""Does what Python does as it starts, but for running the user's start-up code. It was started with -S."""
import os
import site
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import PathFinder
else:
    from _frozen_importlib_external import PathFinder

# Nearly every environment has one of these, so they are known without a look at its records.
INSTALLERS_HOOKS = ("distutils-precedence.pth", "_virtualenv.pth")

has_run = False
unrun = []  # type: list[tuple[str, str | None]]  # a file, and its line if not all of it is code


def is_kept_by_user(path: str) -> bool:
    """Whether it lies in a folder of the user's, and so was not put there by the site."""
    while path.strip("/") and not path.startswith(("/usr/lib", "/usr/local/lib")):
        try:
            if os.stat(path).st_uid == os.getuid():
                return True
        except OSError:
            pass
        path = os.path.dirname(path)
    return False


def is_own_hook(file: str) -> bool:
    if os.path.basename(file) in INSTALLERS_HOOKS or not is_kept_by_user(file):
        return False
    from .owner import is_published_hook
    return not is_published_hook(file)


def run_line(line: str) -> None:
    """Stands in for exec. Lines of .pth files look for these two names in the frame that runs them."""
    fullname = sys._getframe(1).f_locals["fullname"]
    sitedir = os.path.dirname(fullname)
    if line.startswith("import __editable__"):
        from .editable import add_finder
        if add_finder(sitedir, line):
            return
    elif not is_own_hook(fullname):
        exec(line, vars(site), locals())
        return
    unrun.append((fullname, line))


def guard_module(name: str) -> None:
    run = getattr(site, "exec" + name)

    def guarded() -> None:
        spec = PathFinder.find_spec(name)
        if spec and spec.origin and spec.has_location and is_own_hook(spec.origin):
            unrun.append((spec.origin, None))
        elif spec:
            run()
    setattr(site, "exec" + name, guarded)


def guard_entry_points() -> None:
    """Python 3.15 also calls the functions that .start files name."""
    read = getattr(site, "_read_pthstart_file", None)

    def guarded(folder: str, name: str, suffix: str) -> "tuple[list[str], str]":
        lines, file = read(folder, name, suffix)  # type: ignore
        if suffix == ".start" and lines and is_own_hook(file):
            unrun.append((file, "call()"))
            lines = []
        return lines, file
    setattr(site, "_read_pthstart_file", guarded)


def start_up() -> None:
    global has_run
    has_run = True
    setattr(site, "exec", run_line)
    guard_module("sitecustomize")
    guard_module("usercustomize")
    guard_entry_points()
    site.main()
