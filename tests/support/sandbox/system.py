"""Makes the new root look like a cluster's node: its network, its user, its shell and its libraries."""

import shutil
import socket
import sysconfig
from pathlib import Path

from .. import assets, paths
from ..files import call, symlink, write


def set_up() -> None:
    network()
    user()
    login_shell()
    libraries()


def network() -> None:
    socket.sethostname("login")
    call("ip", "link", "set", "lo", "up")
    # Slurm resolves no name on a host that has only loopback. This bridge is connected to nothing.
    call("ip", "link", "add", "cluster0", "up", "type", "bridge")
    hosts = "127.0.0.1 localhost\n"
    for number, name in enumerate(("login", *paths.NODE_NAMES), start=10):
        call("ip", "address", "add", f"192.0.2.{number}/24", "dev", "cluster0")
        hosts += f"192.0.2.{number} {name}\n"
    write(Path("/etc/hosts"), hosts)
    write(Path("/etc/nsswitch.conf"), "".join(f"{kind}: files\n" for kind in ("passwd", "group", "hosts")))


def user() -> None:
    entries = {
        "passwd": f"{paths.USER}:*:{paths.UID}:{paths.UID}::{paths.HOME}:/bin/bash",
        "group": f"{paths.USER}:*:{paths.UID}:",
    }
    for name, entry in entries.items():
        file = Path("/etc") / name
        others = [line for line in file.read_text().splitlines() if not line.startswith(f"{paths.USER}:")]
        write(file, "\n".join([*others, entry, ""]))
    shutil.chown(paths.HOME, paths.UID, paths.UID)


def login_shell() -> None:
    for script in Path("/etc/profile.d").iterdir():
        if script.name != "lmod.sh":
            script.unlink()
    write(Path("/etc/environment"), "")
    write(Path("/etc/profile.d/locale.sh"), "export LANG=C.UTF-8\n")
    symlink(Path("/usr/local/bin/torch-env"), paths.TORCH_ENV)


def libraries() -> None:
    """As on an enterprise Linux: an old libstdc++ is the default, and CUDA comes only from modules."""
    for toolkit in Path("/usr/local").glob("cuda*"):
        if toolkit.is_dir() and not toolkit.is_symlink():
            call("mount", "-t", "tmpfs", "-o", "ro,mode=755", "hidden", toolkit)
    for library in assets.folder("old-libstdcxx").iterdir():
        shutil.copy(library, "/usr/lib64", follow_symlinks=False)
    write(Path("/etc/ld.so.conf"), f"/usr/lib64\n/usr/lib/{sysconfig.get_config_var('MULTIARCH')}\n")
    # Its own record of what it has seen would otherwise be written to the host's /var.
    call("mount", "-t", "tmpfs", "-o", "mode=700", "private", "/var/cache/ldconfig")
    call("ldconfig", "-X")
