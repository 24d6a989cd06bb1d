"""Real packages for tests, made on first use and kept in a cache outside the checkout.

The asset `some-name` is made by `some_name.py` in this folder. A recipe has a one-line docstring, `SIZE`,
and `build(folder)`. Raising its `REVISION` makes every cache build it again. Assets are shared: never
change one in place.
"""

import importlib
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from .. import paths


def recipe(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")


def revision(name: str) -> str:
    return str(getattr(recipe(name), "REVISION", 1))


def folder(name: str) -> Path:
    return paths.real_cache() / "assets" / name


def stamp(name: str) -> Path:
    """Written last. Environments cannot be moved, so they are built in place and count only once stamped."""
    return folder(name).with_name(f"{name}.done")


def is_ready(name: str) -> bool:
    return stamp(name).exists() and stamp(name).read_text() == revision(name)


def get(name: str) -> Path:
    """The asset's folder, made now if need be."""
    if is_ready(name):
        return folder(name)
    command = ["unshare", "--mount", sys.executable, "-B", "-m", "support.make_asset", name]
    tests = paths.CHECKOUT / "tests"
    if paths.inside_cluster():
        # The cluster has no network, and an old libstdc++.
        host = paths.HOST_NAMESPACES
        command = ["nsenter", f"--net={host}/net", f"--mount={host}/mnt", *command]
        tests = (host / "checkout").readlink() / "tests"
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=sys.stderr,
                   env={**os.environ, "PYTHONPATH": str(tests)})
    return folder(name)
