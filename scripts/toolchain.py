"""Usage: toolchain.py x86_64|aarch64

Makes all that a portable build needs, unless it is there, and prints its folder: conda-forge's gcc with
glibc 2.17, the libraries of headers, and static hwloc and Lua. It needs no root and no compiler.
"""

from __future__ import annotations

import asyncio
import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import rattler  # type: ignore[import]

PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}
PACKAGES = ["gxx_impl_{platform}=14.3", "sysroot_{platform}=2.17", "make", "pkg-config", "cli11=2.3.2",
            "cpp-expected=1.1.0", "fmt=9.1.0", "nlohmann_json=3.11.3"]
FLAGS = ["-O2", "-fPIC", "-ffunction-sections", "-fdata-sections"]
# It still finds PCI devices, in /sys, and reads XML with a parser of its own.
HWLOC_WITHOUT = "shared plugins libxml2 libudev pci cairo cuda nvml rsmi opencl levelzero gl readme"


@dataclass(frozen=True)
class Source:
    """A release as its authors publish it. Debian 13 has the same file."""

    url: str
    debian_package: str
    sha256: str


HWLOC = Source("https://download.open-mpi.org/release/hwloc/v2.12/hwloc-2.12.0.tar.bz2", "hwloc",
               "06a0a2bdc0a5714e839164683846a0e936a896213758e9d37e49e232b89c58d4")
LUA_RELEASE = "5.4.7"
LUA = Source(f"https://www.lua.org/ftp/lua-{LUA_RELEASE}.tar.gz", "lua5.4",
             "9fbf5e28ef86c69858f6d3d34eccc32e911c1a28b4120ff3e84aaa70cfbf1e30")


def run(*command: str | Path, cwd: Path, tools: Path | None = None) -> None:
    """With `tools`, none of the flags and search paths that a user's modules set can reach the command."""
    environment = {"PATH": f"{tools}/bin:/usr/bin:/bin"} if tools else None
    done = subprocess.run(command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    if done.returncode != 0:
        raise OSError(f"{command[0]} ended with {done.returncode}:\n{done.stdout[-3000:]}")


def download_with_apt(work: Path) -> None:
    """From the machine's own Debian mirror, if it has one, leaving its apt state alone."""
    if not shutil.which("apt-get"):
        return
    indexes = subprocess.run(["apt-get", "update", "--print-uris"], capture_output=True, text=True).stdout
    if mirror := re.search(r"^'(\S+/debian)/dists/", indexes, re.MULTILINE):
        (work / "lists/partial").mkdir(parents=True)
        # The checksums above stand in for a key that an older Debian lacks.
        (work / "sources.list").write_text(f"deb-src [trusted=yes] {mirror[1]} trixie main\n")
        apt = ["apt-get", f"-oDir::Etc::SourceList={work}/sources.list", f"-oDir::Etc::SourceParts={work}/no",
               f"-oDir::State::Lists={work}/lists", f"-oDir::Cache={work}", "-oAcquire::Retries=3"]
        run(*apt, "update", cwd=work)
        run(*apt, "source", "--download-only", HWLOC.debian_package, LUA.debian_package, cwd=work)


def with_checksum(source: Source, folder: Path) -> Path | None:
    return next((file for file in folder.glob("*.tar.*")
                 if hashlib.sha256(file.read_bytes()).hexdigest() == source.sha256), None)


def unpack(source: Source, downloads: Path, work: Path) -> Path:
    name = source.url.rpartition("/")[2]
    if not with_checksum(source, downloads):
        try:
            if not (work / "lists").exists():
                download_with_apt(work)
            if not with_checksum(source, work):
                with urllib.request.urlopen(source.url, timeout=60) as reply:
                    (work / name).write_bytes(reply.read())
        except OSError as error:
            raise OSError(f"cannot download {name}; put {source.url} in {downloads}\n{error}") from None
        if not (file := with_checksum(source, work)):
            raise OSError(f"{source.url} does not have the SHA-256 {source.sha256}")
        shutil.copy(file, downloads / name)
    shutil.unpack_archive(str(with_checksum(source, downloads)), work)
    return work / name.partition(".tar")[0]


def install_compilers(machine: str, tools: Path) -> None:
    wanted = [package.format(platform=PLATFORMS[machine]) for package in PACKAGES]
    channel = os.environ.get("TORCH_ENV_CONDA_CHANNEL") or "conda-forge"
    records = asyncio.run(rattler.solve([channel], wanted, virtual_packages=rattler.VirtualPackage.detect()))
    asyncio.run(rattler.install(records, tools, cache_dir=tools.parent / "packages", show_progress=False))
    # This gcc would have every program look for libraries in its own folder, on whichever machine.
    for specs in tools.glob("lib*/gcc/*/*/specs"):
        text = specs.read_text().replace(f"%{{!static:-rpath {tools}/lib}}", "")
        specs.unlink()
        specs.write_text(text)


def install_hwloc(source: Path, target: str, tools: Path) -> None:
    run("./configure", f"--host={target}", f"--prefix={tools}/static", f"--libdir={tools}/static/lib",
        f"CFLAGS={' '.join(FLAGS)}", "--enable-static", "--disable-dependency-tracking",
        *(f"--disable-{part}" for part in HWLOC_WITHOUT.split()), cwd=source, tools=tools)
    for part in ("hwloc", "include"):
        run("make", "-j8", "install", cwd=source / part, tools=tools)
    (tools / "static/lib/pkgconfig").mkdir()
    shutil.copy(source / "hwloc.pc", tools / "static/lib/pkgconfig")
    shutil.copy(source / "COPYING", tools / "licenses/hwloc")


def install_lua(source: Path, target: str, tools: Path) -> None:
    static = tools / "static"
    run("make", "-j8", "liblua.a", f"CC={target}-gcc", f"AR={target}-ar rc", f"RANLIB={target}-ranlib",
        f"MYCFLAGS=-DLUA_USE_POSIX {' '.join(FLAGS)}", cwd=source / "src", tools=tools)
    shutil.copy(source / "src/liblua.a", static / "lib")
    for header in ("lua.h", "lua.hpp", "luaconf.h", "lualib.h", "lauxlib.h"):
        shutil.copy(source / "src" / header, static / "include")
    (static / "lib/pkgconfig/lua.pc").write_text(
        f"libdir={static}/lib\nName: Lua\nDescription: Lua\nVersion: {LUA_RELEASE}\n"
        f"Libs: -L${{libdir}} -llua\nCflags: -I{static}/include\n")
    header = (source / "src/lua.h").read_text()
    (tools / "licenses/lua").write_text(header[header.rindex("/****"):header.rindex("****/") + 6])


def copy_licenses(tools: Path) -> None:
    """Of the libraries of headers, which are compiled in too."""
    for name in ("cli11", "cpp-expected", "fmt", "nlohmann_json"):
        package = next((tools / "conda-meta").glob(f"{name}-[0-9]*.json")).stem
        texts = sorted(filter(Path.is_file, (tools.parent / "packages" / package).glob("info/licenses/**/*")))
        (tools / "licenses" / name).write_bytes(b"\n".join(text.read_bytes() for text in texts))


def toolchain(machine: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = Path(os.environ.get("TORCH_ENV_TOOLCHAINS") or cache / "torch-env-toolchains").resolve()
    if re.search(r"\s", str(home)):
        raise OSError(f"hwloc cannot be built in '{home}'; set TORCH_ENV_TOOLCHAINS to a path without spaces")
    recipe = repr((PACKAGES, FLAGS, HWLOC_WITHOUT, HWLOC, LUA, platform.machine()))
    tools = home / f"{machine}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}"
    (home / "downloads").mkdir(parents=True, exist_ok=True)
    with open(home / "lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        if not (tools / "done").exists():
            print(f"Making the toolchain for {machine} in {tools}", file=sys.stderr)
            shutil.rmtree(tools, ignore_errors=True)
            with tempfile.TemporaryDirectory(dir=home) as work:
                hwloc, lua = (unpack(source, home / "downloads", Path(work)) for source in (HWLOC, LUA))
                install_compilers(machine, tools)
                (tools / "licenses").mkdir()
                install_hwloc(hwloc, f"{machine}-conda-linux-gnu", tools)
                install_lua(lua, f"{machine}-conda-linux-gnu", tools)
            copy_licenses(tools)
            (tools / "done").touch()
    return tools


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in PLATFORMS:
        sys.exit(f"toolchain.py: the portable build is for x86_64 or aarch64, not '{' '.join(sys.argv[1:])}'")
    try:
        print(toolchain(sys.argv[1]))
    except OSError as failure:
        sys.exit(f"toolchain.py: {failure}")
