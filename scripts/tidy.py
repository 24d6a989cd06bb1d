"""Runs clang-tidy on every file of a build, in parallel, leaving out those that have passed as they are.

Usage: tidy.py BUILD [CLANG_TIDY_OPTION...]
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SETTINGS = CHECKOUT / ".clang-tidy"  # named, since the unity files may lie outside the checkout
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "torch-env-tidy"


@cache
def digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


@cache
def tool_version() -> bytes:
    return subprocess.check_output(["clang-tidy", "--version"])


def fingerprint(entry: dict[str, str], build: Path, options: list[str]) -> str:
    """Covers all that the verdict depends on, but not where the checkout is."""
    command = shlex.split(entry["command"])
    del command[command.index("-o"):command.index("-o") + 2]
    rule = subprocess.check_output([*command, "-M"], cwd=entry["directory"], text=True)
    sources = [Path(entry["directory"], name.replace("\\ ", " "))
               for name in re.findall(r"(?:\\ |[^\s\\])+", rule)[1:]]

    flags = " ".join(command + options).replace(str(build), "BUILD").replace(str(CHECKOUT), "CHECKOUT")
    total = hashlib.sha256(tool_version() + flags.encode())
    for file in [*sources, SETTINGS]:
        total.update(digest(file))
    return total.hexdigest()


def passes(entry: dict[str, str], build: Path, options: list[str]) -> bool:
    record = PASSED / fingerprint(entry, build, options)
    if record.exists():
        return True
    command = ["clang-tidy", "--quiet", f"--config-file={SETTINGS}", *options, f"-p={build}", entry["file"]]
    result = subprocess.run(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    print(os.path.relpath(entry["file"], CHECKOUT), result.stdout if result.returncode else "ok", flush=True)
    if result.returncode == 0:
        record.touch()
    return result.returncode == 0


def main(build: Path, options: list[str]) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    entries = {entry["file"]: entry for entry in json.loads((build / "compile_commands.json").read_text())}
    jobs = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0)))
    with ThreadPoolExecutor(jobs) as pool:
        verdicts = list(pool.map(lambda entry: passes(entry, build, options), entries.values()))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files pass")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
