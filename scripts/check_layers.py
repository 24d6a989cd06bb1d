"""Checks that each folder of prolog/ includes only itself and the layers above its own."""

import re
import sys
from pathlib import Path
from typing import Iterator

LAYERS = [
    ["wire"],  # beside prolog/, since the plugin uses it too
    ["core"],
    ["script"],
    ["profile", "program", "loader", "node", "slurm", "report"],
    ["torch", "wheels", "container", "toolchain", "batch", "facts"],
    ["job", "binding"],
    ["libraries", "packages", "devices", "install", "launch"],
    ["imports"],
    ["nested"],
    ["pipeline"],
    ["step", "submission"],
    ["admin", "history", "answers"],
    ["cli"],
]
DEPTH = {folder: depth for depth, layer in enumerate(LAYERS) for folder in layer}


def violations(root: Path) -> Iterator[str]:
    for file in sorted(root.rglob("*.[ch]pp")):
        own = file.relative_to(root).parts[0]
        if own not in DEPTH:
            yield f"{file}: {own} belongs to no layer; add it to {Path(__file__).name}"
            continue
        for number, line in enumerate(file.read_text().splitlines(), start=1):
            include = re.match(r'\s*#\s*include\s*"(?:\.\./)*(\w+)/', line)
            if include and include[1] != own and DEPTH.get(include[1], len(LAYERS)) >= DEPTH[own]:
                yield f"{file}:{number}: {own}/ may not include {include[1]}/, which is not above it"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
