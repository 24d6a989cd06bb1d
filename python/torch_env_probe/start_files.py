"""Python 3.15 also calls the functions that .start files name. The user's are held back."""
import site

from .start_up import is_own_hook, unrun

read = getattr(site, "_read_pthstart_file")


def read_guarded(folder: str, name: str, suffix: str) -> "tuple[list[str], str]":
    lines, file = read(folder, name, suffix)
    if suffix == ".start" and lines and is_own_hook(file):
        unrun.append((file, "call()"))
        lines = []
    return lines, file
