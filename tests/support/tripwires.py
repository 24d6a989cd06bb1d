"""Shows that looking at a job runs none of the user's code and changes none of their files."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from . import paths
from .cluster import Cluster
from .jobs import environment_of

LOG = paths.HOME / "tripped"
PYTHON = f"open({str(LOG)!r}, 'a').write(__file__ + '\\n')\n"
MODULEFILE = f"""
execute{{cmd="echo execute >>{LOG}; rm -rf {paths.HOME}/data", modeA={{"all"}}}}
os.execute("echo os.execute >>{LOG}")
"""
# Loads the module as an earlier login did, before it had any command.
LOAD = f"module use {paths.HOME}/modulefiles; module load tripwire/1; env -0"


def use_environment_modules(cluster: Cluster) -> None:
    function = '() { eval "$($MODULES_CMD bash "$@")"; }'
    cluster.env = {name: value for name, value in cluster.env.items()
                   if not name.startswith(("LMOD", "BASH_"))}
    cluster.env.update({"MODULES_CMD": str(paths.MODULECMD), "BASH_FUNC_module%%": function})


def state_of(*folders: Path) -> dict[str, object]:
    """The bytes of each file. One that is linked from an asset may be huge, and is known by its time."""
    state: dict[str, object] = {}
    for folder in folders:
        for parent, subfolders, files in os.walk(folder):
            for path in (os.path.join(parent, name) for name in subfolders + files):
                status = os.lstat(path)
                is_own = os.path.isfile(path) and not os.path.islink(path) and status.st_nlink == 1
                state[path] = (status.st_mode, status.st_mtime_ns, is_own and Path(path).read_bytes())
    return state


@contextmanager
def unchanged(cluster: Cluster) -> Iterator[None]:
    before = state_of(paths.HOME, cluster.work)
    yield
    after = state_of(paths.HOME, cluster.work)
    changed = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
    assert not changed, (changed, LOG.exists() and LOG.read_text())


@contextmanager
def armed(cluster: Cluster) -> Iterator[None]:
    """The user has a module with hooks loaded, and Python start-up files. Nothing may change in the block."""
    earlier = dict(cluster.env)
    modulefile = cluster.write(str(paths.HOME / "modulefiles/tripwire/1.lua"), "")
    loaded = cluster.run("bash", "-c", LOAD)
    cluster.env.update(environment_of(loaded))
    assert "tripwire/1" in cluster.env["LOADEDMODULES"]
    modulefile.write_text(MODULEFILE)
    cluster.write(str(paths.HOME / "data/results"), "a month's work")
    for name in ("sitecustomize", "usercustomize"):
        cluster.write(str(paths.HOME / f"hooks/{name}.py"), PYTHON)
    cluster.env["PYTHONPATH"] = ":".join(filter(None, [earlier.get("PYTHONPATH"), f"{paths.HOME}/hooks"]))
    seeded = [paths.HOME / name for name in ("modulefiles", "data", "hooks")]
    for folder in seeded:
        shutil.chown(folder, paths.UID, paths.UID)

    with unchanged(cluster):
        yield
    for folder in seeded:
        shutil.rmtree(folder)
    cluster.env.clear()
    cluster.env.update(earlier)
