"""Runs one asset's recipe under its lock. `assets.get` starts this in a mount namespace of its own."""

import fcntl
import os
import shutil
import sys

from . import assets, paths
from .files import call


def bind_cache() -> None:
    paths.CACHE.mkdir(parents=True, exist_ok=True)
    if paths.real_cache() != paths.CACHE.resolve():
        paths.real_cache().mkdir(parents=True, exist_ok=True)
        call("mount", "--bind", paths.real_cache(), paths.CACHE)
        del os.environ["TORCH_ENV_CACHE"]


def make(name: str) -> None:
    os.umask(0o022)
    cache = paths.real_cache()
    bind_cache()
    folder, recipe = assets.folder(name), assets.recipe(name)
    folder.parent.mkdir(exist_ok=True)
    with open(folder.with_name(f"{name}.lock"), "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"Waiting for another process to make {name}", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        if assets.is_ready(name):
            return
        summary = (recipe.__doc__ or "").splitlines()[0]
        print(f"Making {name} in {cache} ({recipe.SIZE})\n  {summary}", flush=True)
        assets.stamp(name).unlink(missing_ok=True)
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir()
        recipe.build(folder)
        assets.stamp(name).write_text(assets.revision(name))


if __name__ == "__main__":
    make(sys.argv[1])
