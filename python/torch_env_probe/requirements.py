"""Whether pip would find its requirements satisfied, by pip's own rules for versions and markers.

pip itself is not run: even a dry run may fetch, and build what it finds.
"""
import os
import sys

from . import send
from .owner import is_users
from .search import STANDARD_FOLDER, PathFinder

# Settings under which pip installs more than it is asked to, or installs it again.
ACTIVE_SETTINGS = {"upgrade", "force-reinstall", "ignore-installed", "requirement", "editable", "constraint",
                   "group", "target", "prefix", "root", "python"}


def plain(name: str) -> str:
    return name.lower().replace("_", "-").replace(".", "-")


def settings_of_pip() -> "set[str]":
    """The names that its variables, and the files that its manual lists, give a value."""
    from configparser import RawConfigParser
    home = os.path.expanduser("~")
    folders = [os.environ.get("XDG_CONFIG_HOME") or home + "/.config",
               *(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
    files = RawConfigParser()
    files.read(["/etc/pip.conf", home + "/.pip/pip.conf", sys.prefix + "/pip.conf",
                os.environ.get("PIP_CONFIG_FILE", ""), *[folder + "/pip/pip.conf" for folder in folders]])
    names = [name[4:] for name in os.environ if name.startswith("PIP_")]
    names += [name for section in files.values() for name in section]
    return {plain(name).lstrip("-") for name in names}


def are_satisfied(requirements: "tuple[str, ...]", path: "list[str]") -> bool:
    """With all that they require in turn."""
    from importlib import import_module, metadata
    parse = import_module("pip._vendor.packaging.requirements").Requirement
    waiting = [(line, "") for line in requirements]  # each with the extra that it is needed for
    seen = set()
    while waiting:
        line, extra = waiting.pop()
        wanted = parse(line)
        if wanted.marker and not wanted.marker.evaluate({"extra": extra}):
            continue
        found = next(iter(metadata.distributions(name=wanted.name, path=path)), None)
        if found is None or wanted.url or not wanted.specifier.contains(found.version, prereleases=True):
            return False
        # Older releases of pip's rules compare extras letter by letter, though pip itself does not.
        asked = {plain(name) for name in wanted.extras}
        spelled = [name for name in found.metadata.get_all("Provides-Extra") or () if plain(name) in asked]
        for its_extra in ("", *wanted.extras, *asked, *spelled):
            if (wanted.name, its_extra) not in seen:
                seen.add((wanted.name, its_extra))
                waiting += [(other, its_extra) for other in found.requires or ()]
    return True


def tell_if_satisfied(*requirements: str) -> None:
    """After any error, as in a Python before 3.8, nothing is told."""
    path = [entry for entry in sys.path if entry]
    pip = PathFinder.find_spec("pip", path)
    if not pip or not pip.origin or is_users(pip.origin):
        return
    # A module of the user's must not stand in for a standard one.
    sys.path[:] = [STANDARD_FOLDER, *[entry for entry in path if entry.endswith("/lib-dynload")],
                   os.path.dirname(os.path.dirname(pip.origin))]
    if not settings_of_pip() & ACTIVE_SETTINGS and are_satisfied(requirements, path):
        send(("satisfied",))
