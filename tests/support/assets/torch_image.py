"""An Apptainer sandbox, root/, with Debian's Python 3.11 and PyPI's torch 2.3.0+cu121; a tiny SIF file."""

import shutil
import tempfile
from pathlib import Path

from .. import assets, debian
from ..environments import site_packages
from ..files import call, link_tree, symlink, write

SIZE = "30 MB to download, 300 MB on disk, and hard links"
REVISION = 2

# Like NVIDIA's images, it has defaults of its own for variables that a job sets.
DEFINITION = """\
Bootstrap: localimage
From: {source}

%environment
    export IN_IMAGE=yes CUDA_VISIBLE_DEVICES=7 RANK=99 NCCL_SOCKET_IFNAME=eth0
"""
TORCHRUN = "#!/usr/bin/python3\nfrom torch.distributed.run import main\nmain()\n"


def build_image(image: Path, source: Path, *options: str) -> None:
    runtime = assets.get("apptainer") / "bin"
    with tempfile.TemporaryDirectory() as temporary:
        definition = write(Path(temporary) / "image.def", DEFINITION.format(source=source))
        call("env", f"PATH={runtime}:/usr/bin:/bin", f"HOME={temporary}", "apptainer", "--quiet", "build",
             *options, image, definition)


def build(folder: Path) -> None:
    base, root = folder / "base", folder / "root"
    debian.unpack(["busybox-static"], base, architecture="amd64")
    for name in ("sh", "env", "echo"):
        symlink(base / "usr/bin" / name, "busybox")
    write(base / "etc/passwd", "root:x:0:0::/root:/bin/sh\n")
    write(base / "etc/group", "root:x:0:\n")
    build_image(folder / "tiny.sif", base)

    debian.unpack(["python3", "python3-pip", "libstdc++6"], base, dependencies=True, architecture="amd64")
    symlink(base / "usr/bin/python", "python3")
    (base / "usr/lib/python3.11/EXTERNALLY-MANAGED").unlink()
    write(base / "usr/local/bin/torchrun", TORCHRUN, 0o755)
    build_image(root, base, "--sandbox")
    shutil.rmtree(base)
    root.chmod(0o755)
    link_tree(site_packages(assets.get("pypi-cu121")), root / "usr/local/lib/python3.11/dist-packages")
    call("chroot", root, "/usr/bin/python3", "-m", "compileall", "-q", "/usr/lib/python3.11")
