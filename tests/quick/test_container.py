"""container.*, with images that are only a header and a runtime that is never started."""

import platform
import sys

import pytest

from support.cases import Case, cases
from support.files import symlink, write
from support.manual import check

SIF_CODES = {"x86_64": b"02", "aarch64": b"04", "ppc64le": b"06"}


def judge(host, command="python -V", machine=platform.machine(), has_runtime=True, file="notes", refusal=78):
    """The profile `box` has an image. `file` is one in the user's home."""
    header = bytes(32) + b"SIF_MAGIC\0" + b"01\0" + SIF_CODES[machine] + bytes(100)
    image = host.write("torch.sif", header)
    host.site(f'profiles = {{ box = {{ cuda = "12.1", image = "{image}" }} }}')
    symlink(host.work / "bin" / ("apptainer" if has_runtime else "other"), "/bin/true")
    write(host.home / file, "")
    host.env["PATH"] = str(host.work / "bin")
    return check(host, "--env=box", "--skip=python", "--", *command.split(), refusal=refusal)


BY_HAND = {"command": "apptainer exec --nv torch.sif python -V"}

test_container = cases(
    judge,
    Case("error container.image", {"command": "apptainer exec --nv absent.sif python -V"}, BY_HAND,
         shows="does not exist"),
    Case("error container.architecture", {"machine": "ppc64le"}, shows="ppc64le"),
    Case("error container.no-runtime", {"has_runtime": False}, {"refusal": 70}, fix="module spider"),
    Case("warning container.no-gpu", {"command": "apptainer exec torch.sif python -V"}, BY_HAND, fix="--nv"),
    Case("warning container.bypassed", {"command": f"{sys.executable} -V"}),
    Case("warning container.former-packages", {"file": ".local/share/torch-env/torch.sif/lib/package"},
         fix="cp -an"),
)


@pytest.mark.parametrize("command, is_warned", [("exec torch.sif tar xf data.tar", False),
                                                ("exec torch.sif nvidia-smi", True),
                                                ("exec torch.sif bash", True), ("run torch.sif ls", True)])
def test_an_errand_in_a_container_needs_no_gpu(host, command, is_warned):
    assert ("container.no-gpu" in judge(host, f"apptainer {command}").said) == is_warned
