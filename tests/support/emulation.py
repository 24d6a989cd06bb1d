"""An aarch64 node, emulated by qemu-user. The kernel hands it aarch64 programs in one namespace only."""

import shlex
import shutil
import subprocess
from pathlib import Path

from .cluster import Job

# The start of an ELF header for aarch64, and the bits of it that count.
MAGIC = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
REGISTRY = "/proc/sys/fs/binfmt_misc"


def on_arm(root: Path, *command: str | Path, **variables: str | Path) -> Job:
    """Runs a command with `root`'s libraries. QEMU_CPU and QEMU_PAGESIZE choose the CPU and the kernel."""
    rule = f":aarch64:M::{MAGIC}:{MASK}:{shutil.which('qemu-aarch64')}:"
    script = (f"mount -t binfmt_misc none {REGISTRY} && "
              f"printf %s {shlex.quote(rule)} >{REGISTRY}/register && "
              'exec "$@"')
    environment = {"PATH": "/usr/bin:/bin", "QEMU_LD_PREFIX": root, "PYTHONDONTWRITEBYTECODE": "1",
                   **variables}
    done = subprocess.run(["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, "sh",
                           *command],
                          env={name: str(value) for name, value in environment.items()}, cwd="/", text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=600)
    return Job(done.returncode, done.stdout, done.stderr)
