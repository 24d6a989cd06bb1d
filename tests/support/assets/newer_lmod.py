"""Debian 13's Lmod 8.7, which can forbid a module, in lmod/. It runs on the Lua of Debian 12's."""

from pathlib import Path

from .. import debian
from ..files import symlink, write

SIZE = "10 MB to download, 2 MB on disk"


def build(folder: Path) -> None:
    debian.unpack(["lmod"], folder, release="trixie")
    home = symlink(folder / "lmod", "usr/share/lmod/lmod")
    for file in (*home.glob("init/*"), *home.glob("libexec/*")):
        if file.is_file() and not file.is_symlink():
            moved = file.read_bytes().replace(b"/usr/share/lmod/", bytes(folder) + b"/usr/share/lmod/")
            write(file, moved, file.stat().st_mode)
