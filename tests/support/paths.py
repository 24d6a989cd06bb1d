"""Where things are inside the private cluster, and where the cache is outside it."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
HOST_BUILD = Path(os.environ.get("TORCH_ENV_BUILD") or CHECKOUT / "build-scripts")

# Environments record their own path, so the cache is always bound here, wherever it really is.
CACHE = Path("/var/cache/torch-env-tests")

SOURCE = Path("/src")
PREFIX = Path("/opt/torch-env")
TORCH_ENV = PREFIX / "bin/torch-env"
PLUGIN = PREFIX / "lib/slurm/torch_env.so"
SITE_LUA = Path("/etc/torch-env/site.lua")
SLURM_ETC = Path("/etc/slurm")
LOGS = Path("/run/log")
APPS = Path("/apps")
MODULEFILES = APPS / "modulefiles"
NODES = Path("/nodes")
LMOD = Path("/usr/share/lmod/lmod/libexec/lmod")
MODULECMD = Path("/usr/bin/modulecmd")

# A link to this cluster's own folder in the cache. Hard links to assets can be made only there.
SCRATCH = Path("/run/scratch")
# Links to the namespaces of the host, in which assets are made.
HOST_NAMESPACES = Path("/run/host")
# A link to the host's path of the build that is installed.
BUILD = HOST_NAMESPACES / "build"

USER = "alice"
UID = 24242
HOME = Path("/home") / USER
NODE_NAMES = ("node1", "node2")


def inside_cluster() -> bool:
    return SCRATCH.is_symlink() and HOST_NAMESPACES.is_dir()


def real_cache() -> Path:
    """The cache by a path that works in this process."""
    return CACHE if inside_cluster() else Path(os.environ.get("TORCH_ENV_CACHE") or CACHE).resolve()


def on_the_host(path: Path) -> Path:
    """The host's name for a path under the cache."""
    return Path(os.environ["TORCH_ENV_CACHE"]) / path.resolve().relative_to(CACHE)
