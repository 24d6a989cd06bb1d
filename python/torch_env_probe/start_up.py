"""Does what Python does as it starts, but for running the user's start-up code. It was started with -S."""
import os
import site
import sys

from .search import STANDARD_FOLDER, SYSTEM_FOLDERS, PathFinder

# Nearly every environment has one of these, so they are known without a look at its records.
INSTALLERS_HOOKS = ("/distutils-precedence.pth", "/_virtualenv.pth")
LATER_TORCH = "/torch-env/python/later_torch"

has_run = False
unrun = []  # type: list[tuple[str, str | None]]  # a file, and its line if not all of it is code


def is_own_hook(file: str) -> bool:
    if file.endswith(INSTALLERS_HOOKS) or file.startswith(SYSTEM_FOLDERS):
        return False
    # Root owns everything, but a file in the standard library's own folder came with that Python.
    if os.getuid() == 0 and os.path.dirname(file) == STANDARD_FOLDER:
        return False
    from .owner import is_kept_by_user, is_published_hook
    return is_kept_by_user(file) and not is_published_hook(file)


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


def start_up() -> None:
    global has_run
    has_run = True
    setattr(site, "exec", run_line)
    guard_module("sitecustomize")
    guard_module("usercustomize")
    if sys.version_info >= (3, 15):
        from .start_files import guard_start_files
        guard_start_files(is_own_hook, unrun)
    # The hook in python/later_torch would hand over to the user's sitecustomize. What else it does stays.
    sys.path[:] = [entry for entry in sys.path if not os.path.normpath(entry).endswith(LATER_TORCH)]
    site.main()
    if LATER_TORCH + "/." in os.environ.get("PYTHONPATH", "") and ":" in os.environ["PYTHONPATH"]:
        sys.path.append(os.getcwd())
