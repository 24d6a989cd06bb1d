"""Python 3.15 also calls the functions that .start files name. The user's are held back."""
import site

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Callable


def guard_start_files(is_own_hook: "Callable[[str], bool]", unrun: "list[tuple[str, str | None]]") -> None:
    read = getattr(site, "_read_pthstart_file")

    def guarded(folder: str, name: str, suffix: str) -> "tuple[list[str], str]":
        lines, file = read(folder, name, suffix)
        if suffix == ".start" and lines and is_own_hook(file):
            unrun.append((file, "call()"))
            lines = []
        return lines, file
    setattr(site, "_read_pthstart_file", guarded)
