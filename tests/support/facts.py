"""The site's node facts: really collected, and edited where a test needs a machine that we do not have."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any, Callable

from . import paths
from .cluster import TIME_LIMIT, Cluster
from .files import write

FOLDER = paths.APPS / "facts"
# The cluster's nodes share one root, so none of these is a network mount.
SHARED = (paths.APPS, Path("/home"), paths.CACHE)

Document = dict[str, Any]


def site(cluster: Cluster, fields: str = "") -> None:
    shared = ", ".join(f'"{folder}"' for folder in SHARED)
    cluster.site(f'node_facts = "{FOLDER}", shared_folders = {{ {shared} }}, {fields}')


def as_root(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([paths.TORCH_ENV, *arguments], capture_output=True, text=True, timeout=TIME_LIMIT,
                          stdin=subprocess.DEVNULL, cwd="/")


def collect(cluster: Cluster, fields: str = "") -> str:
    """Writes site.lua and gathers the facts. Gives the table of kinds."""
    site(cluster, fields)
    done = as_root("node", "--collect")
    assert done.returncode == 0 and set(kinds()) == set(paths.NODE_NAMES), done
    return done.stdout


def kinds() -> dict[str, str]:
    return {node: kind for node, kind, _ in (entry.name.split("@") for entry in FOLDER.glob("nodes/*@*"))}


def read(node: str) -> tuple[Document, Document]:
    """The node's kind and its system."""
    kind = json.loads((FOLDER / "kinds" / f"{kinds()[node]}.json").read_text())
    return kind, json.loads((FOLDER / "systems" / f"{kind['system']}.json").read_text())


def add_kind(kind: Document, system: Document) -> str:
    return _stored("kinds", {**kind, "system": _stored("systems", system)})


def assign(node: str, kind: str, gathered: float | None = None) -> None:
    for old in FOLDER.glob(f"nodes/{node}@*"):
        old.unlink()
    write(FOLDER / "nodes" / f"{node}@{kind}@{int(gathered or time.time())}", "")


def edit(change: Callable[[Document, Document], object], *nodes: str) -> None:
    for node in nodes or paths.NODE_NAMES:
        kind, system = read(node)
        change(kind, system)
        assign(node, add_kind(kind, system))


def _stored(subfolder: str, document: Document) -> str:
    text = json.dumps(document, separators=(",", ":")).encode()
    digest = 0xCBF29CE484222325
    for byte in text:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    name = f"{digest:016x}"[::-1]
    write(FOLDER / subfolder / f"{name}.json", text)
    return name
