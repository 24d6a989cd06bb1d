"""Unpacks Debian packages into a folder, from the machine's own mirror, leaving its apt state alone."""

import platform
import re
import subprocess
import tempfile
from pathlib import Path

from .files import call, output, symlink, write

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def host_release() -> str:
    return platform.freedesktop_os_release()["VERSION_CODENAME"]


def mirror() -> str:
    """The first of the machine's apt sources that carries `main` of its own release."""
    indexes = output("apt-get", "update", "--print-uris")
    found = re.search(rf"^'(\S+)/dists/{host_release()}/main/", indexes, re.MULTILINE)
    if not found:
        raise RuntimeError(f"none of this machine's apt sources carries Debian {host_release()} main")
    return found[1]


def unpack(packages: list[str], root: Path, release: str | None = None, dependencies: bool = False,
           architecture: str | None = None) -> None:
    """With `dependencies`, also unpacks those that this machine lacks: all, for another `architecture`."""
    with tempfile.TemporaryDirectory() as temporary:
        state = Path(temporary)
        apt = _private_apt(state, release or host_release(), architecture)
        wanted = set(packages)
        # One at a time, since they may conflict with each other.
        for package in packages if dependencies else []:
            plan = output(*apt, "install", "--simulate", "--no-install-recommends", "--allow-downgrades",
                          package)
            wanted.update(re.findall(r"^Inst (\S+) \(", plan, re.MULTILINE))
        subprocess.run([*apt, "download", *sorted(wanted)], cwd=state, check=True)

        for merged in ("bin", "sbin", "lib"):
            (root / "usr" / merged).mkdir(parents=True, exist_ok=True)
            symlink(root / merged, f"usr/{merged}")
        for archive in state.glob("*.deb"):
            files = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", archive])
            subprocess.run(["tar", "-x", "--keep-directory-symlink", "-C", root], input=files, check=True)


def _private_apt(state: Path, release: str, architecture: str | None) -> list[str]:
    state.chmod(0o755)
    for folder in ("lists/partial", "cache", "none"):
        (state / folder).mkdir(parents=True)
    options = {
        "Dir::Etc::SourceList": write(state / "sources.list",
                                      f"deb [signed-by={KEYRING}] {mirror()} {release} main\n"),
        "Dir::Etc::SourceParts": state / "none",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state / "cache",
        "Dir::Cache::pkgcache": "pkgcache.bin",
        "Acquire::Languages": "none",
        "Acquire::Retries": 3,
        "APT::Sandbox::User": "root",
    }
    if architecture:
        options.update({"APT::Architecture": architecture, "APT::Architectures": architecture})
    if architecture or release != host_release():
        options["Dir::State::status"] = write(state / "status", "")
    apt = ["apt-get", "-q", *(f"-o{key}={value}" for key, value in options.items())]
    call(*apt, "update", "--error-on=any")
    return apt
