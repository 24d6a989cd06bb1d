"""Tiny shared libraries, compiled on the spot, with the sonames and symbol versions of the real ones."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Sequence

from .files import call, symlink, write


def shared_library(folder: Path, soname: str, source: str = "", *, file_name: str | None = None,
                   versions: str = "", needs: Sequence[str | Path] = (), flags: Sequence[str] = ()) -> Path:
    """Compiles the C `source`. `versions` is a linker version script; `needs` lists sonames or libraries."""
    content = _compiled(soname, source, versions, tuple(needs), tuple(flags))
    file = write(folder / (file_name or soname), content, 0o755)
    for link in {soname, soname.split(".so")[0] + ".so"} - {file.name}:
        symlink(folder / link, file.name)
    return file


@cache
def _compiled(soname: str, source: str, versions: str, needs: tuple[str | Path, ...],
              flags: tuple[str, ...]) -> bytes:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        extra: list[str | Path] = [shared_library(folder / "needs", needed) if isinstance(needed, str)
                                   else needed for needed in needs]
        if versions:
            extra.append(f"-Wl,--version-script={write(folder / 'versions', versions)}")
        call("gcc", "-shared", "-fPIC", "-nostdlib", f"-Wl,-soname,{soname},--no-as-needed", "-o",
             folder / "out", write(folder / "source.c", source), *extra, *flags)
        return (folder / "out").read_bytes()


def libstdcxx(folder: Path, glibcxx: str) -> Path:
    """Defines every version from GLIBCXX_3.4 up to `glibcxx`, each with a function such as glibcxx_3_4_29."""
    last = int(glibcxx.split(".")[2])
    source, script, parent = "", "", ""
    for version in ["3.4", *(f"3.4.{number}" for number in range(1, last + 1))]:
        function = "glibcxx_" + version.replace(".", "_")
        source += f"void {function}(void) {{}}\n"
        script += f"GLIBCXX_{version} {{ {function}; }} {parent};\n"
        parent = f"GLIBCXX_{version}"
    return shared_library(folder, "libstdc++.so.6", source, file_name=f"libstdc++.so.6.0.{last}",
                          versions=script + "CXXABI_1.3 {};\n")
