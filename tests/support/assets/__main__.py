"""Makes the named assets and prints their folders; without names, lists them all."""

import pkgutil
import sys
from pathlib import Path

from . import get, is_ready, recipe

NAMES = [module.name.replace("_", "-") for module in pkgutil.iter_modules([str(Path(__file__).parent)])
         if not module.name.startswith("_")]


def main(names: list[str]) -> None:
    for name in names:
        if name not in NAMES:
            sys.exit(f"there is no asset {name}; there are {', '.join(NAMES)}")
        print(get(name))
    for name in [] if names else NAMES:
        print(f"{name} ({'cached' if is_ready(name) else recipe(name).SIZE})")
        print(f"    {(recipe(name).__doc__ or '').splitlines()[0]}")


if __name__ == "__main__":
    main(sys.argv[1:])
