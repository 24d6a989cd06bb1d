"""Debian 11's libstdc++ (gcc 10), which stops at GLIBCXX_3.4.28."""

import shutil
import tempfile
from pathlib import Path

from .. import debian

SIZE = "9 MB to download, 2 MB on disk"


def build(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as root:
        debian.unpack(["libstdc++6"], Path(root), release="bullseye")
        for library in Path(root).glob("usr/lib/*/libstdc++.so.6*"):
            shutil.copy(library, folder, follow_symlinks=False)
