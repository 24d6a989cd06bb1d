"""wheelhouse.*: `torch-env wheels` picks from a folder by the names, and says why the others do not fit."""

import json
import platform
import shutil
import sys
import zipfile

import pytest

from support.cases import Case, cases
from support.files import write
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.nodes import Verdict
from support.wheels import MANYLINUX, NATIVE, PYTHON, crowd, wheel

ARM = "cp310-cp310-linux_aarch64"
FOR_ARM = ("--python", "3.10", "--machine", "aarch64")


@pytest.fixture
def house(host):
    return host.apps / "wheels"


def judge(host, house, stocked=("torch", "2.3.0+cpu"), below="", spoil=None, options=()):
    file = wheel(house / below, *stocked)
    if spoil:
        spoil(file)
    return Verdict(host.torch_env("wheels", "--json", "--env=cpu", *options, house))


FOR_THE_NODES = {"stocked": ("torch", "2.3.0+cpu", f"{PYTHON}-{PYTHON}-linux_aarch64"),
                 "options": ("--machine=aarch64", f"--python={sys.executable}")}

test_wheels = cases(
    judge,
    Case("error wheelhouse.unreadable", {"spoil": lambda file: shutil.rmtree(file.parent)},
         shows="does not exist"),
    Case("error wheelhouse.unreadable", {"spoil": lambda file: file.parent.chmod(0o300)},
         shows="Permission denied"),
    Case("error wheelhouse.empty", {"spoil": lambda file: file.unlink()}, shows="is empty"),
    Case("error wheelhouse.empty", {"stocked": ("numpy", "1.26.4")}, shows="has no wheel of torch"),
    Case("error wheelhouse.empty", {"below": "subfolder"}),
    Case("error wheelhouse.no-fit", {"stocked": ("torch", "2.3.0+cpu", "cp27-cp27m-linux_x86_64")},
         shows=f"fits cpu, Python 3.{sys.version_info.minor}"),
    Case("warning wheelhouse.damaged", {"spoil": lambda file: write(file, "")}, shows=".whl is empty"),
    Case("warning wheelhouse.other-machine", FOR_THE_NODES, {"options": (f"--python={sys.executable}",)}),
)


def in_a_job(host, house, has_wheelhouse=True, command="run", room="unlimited"):
    wheel(house, "torch", "2.3.0+cpu")
    host.site(f'profiles = {{ cpu = {{ wheelhouse = "{house}" }} }}' if has_wheelhouse else "")
    return Verdict(host.shell(f"ulimit -f {room}; trap '' XFSZ; torch-env {command} --json --env=cpu true"))


test_pinning = cases(
    in_a_job,
    Case("note wheelhouse.pinned", {"has_wheelhouse": True}, {"has_wheelhouse": False, "command": "check"}),
    Case("warning wheelhouse.not-pinned", {"room": 0}),
)


def stock(house, *names):
    for name in names:
        write(house / name, "")


def survey(host, profile, *options):
    job = host.torch_env("wheels", "--env", profile, "--json", *options, host.apps / "wheels")
    answer = json.loads(job.stdout)
    assert job.code == (0 if answer["picked"] else 78), job
    return answer, {row["file"]: row["reason"] for row in answer["files"] if row["reason"]}


def test_the_newest_fitting_torch_is_picked_with_its_companions(host, house):
    picked = [f"torch-2.3.0+cu121-{ARM}.whl", f"torchaudio-2.3.0+cu121-{ARM}.whl",
              f"torchvision-0.18.0+cu121-{ARM}.whl"]
    older = [f"torch-2.1.2+cu121-{ARM}.whl", f"torchvision-0.16.2+cu121-{ARM}.whl"]
    unfit = {
        f"torch-2.4.0+cu124-{ARM}.whl": "is a CUDA 12.4 build, and the profile is for CUDA 12.1",
        f"torch-2.4.0+cu118-{ARM}.whl": "is a CUDA 11.8 build, and the profile is for CUDA 12.1",
        f"torch-2.4.0+cpu-{ARM}.whl": "is a CPU-only build, and the profile is for CUDA 12.1",
        f"torch-2.4.0+rocm6.1-{ARM}.whl": "is a ROCm 6.1 build, and the profile is for CUDA 12.1",
        "torch-2.4.0+cu121-cp311-cp311-linux_aarch64.whl": "is for Python 3.11, not 3.10",
        "torch-2.4.0+cu121-cp310-cp310-linux_x86_64.whl": "is for x86_64, not aarch64",
        "torch-2.4.0+cu121-cp310-cp310-win_amd64.whl": "is for win_amd64, not Linux with glibc",
        "torch-2.4.0+cu121-cp310-cp310-manylinux_2_99_aarch64.whl":
            f"needs glibc 2.99, and the nodes have {platform.libc_ver()[1]}",
        f"torchvision-0.19.0+cu121-{ARM}.whl": "goes with no torch here that fits",
        f"torch_npu-2.3.0-{ARM}.whl": "is for Ascend NPUs, and the profile is not",
    }
    stock(house, *picked, *older, *unfit, "six-1.16.0-py2.py3-none-any.whl",
          "rs-1-cp38-abi3-linux_aarch64.whl")
    answer, reasons = survey(host, "cu121", *FOR_ARM)
    assert answer["picked"] == picked
    assert reasons == unfit
    assert survey(host, "cu121", *FOR_ARM, "--torch", "2.1")[0]["picked"] == older

    text = host.torch_env("wheels", "--env", "cu121", *FOR_ARM, house).stdout
    assert all(f"{name}  {reason}" in text for name, reason in unfit.items()), text
    assert text.splitlines()[-1].split() == ["python3.10", "-m", "pip", "install", "--find-links", str(house),
                                             *(str(house / name) for name in picked)]


@pytest.mark.parametrize("torch, vision, audio", [
    ("1.13.1", "0.14.1", "0.13.1"), ("2.0.1", "0.15.2", "2.0.2"), ("2.12.0", "0.27.0", "2.11.0")])
def test_releases_pair_up_as_pytorch_publishes_them(host, house, torch, vision, audio):
    stock(house, f"torch-{torch}+cpu-{ARM}.whl",
          *(f"torchvision-{one}+cpu-{ARM}.whl" for one in ("0.14.1", "0.15.1", "0.15.2", "0.27.0", "0.28.0")),
          *(f"torchaudio-{one}+cpu-{ARM}.whl" for one in ("0.13.1", "2.0.1", "2.0.2", "2.10.0", "2.11.0")))
    assert survey(host, "cpu", *FOR_ARM)[0]["picked"][1:] == [
        f"torchaudio-{audio}+cpu-{ARM}.whl", f"torchvision-{vision}+cpu-{ARM}.whl"]


def compressed(path):
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("torch, vision", [
    ("2.13.0", None), ("2.14.0", "0.29.2"), ("2.15.1", "0.29.2"), ("2.16.0", "0.30.0"), ("2.17.0", "0.29.2")])
def test_a_companions_own_requirement_says_which_torch_it_goes_with(host, house, torch, vision):
    wheel(house, "torch", f"{torch}+cpu")
    wheel(house, "torchvision", "0.29.2+cpu", requires=["numpy", "torch (>=2.14.0)"])
    compressed(wheel(house, "torchvision", "0.30.0+cpu", requires=["torch>=2.16,<2.17"]))
    expected = [f"torchvision-{vision}+cpu-{NATIVE}.whl"] if vision else []
    assert survey(host, "cpu")[0]["picked"][1:] == expected


def test_ascend_takes_a_cpu_torch_and_the_torch_npu_for_its_cann(host, house):
    stock(house, *(f"{stem}-{ARM}.whl" for stem in (
        "torch-2.1.0", "torch-2.4.0", "torch-2.1.0+cu121", "torch_npu-2.1.0.post4", "torch_npu-2.1.0.post8",
        "torch_npu-2.4.0")))
    answer, reasons = survey(host, "cann8.0.rc1", *FOR_ARM)
    assert answer["picked"] == [f"torch-2.1.0-{ARM}.whl", f"torch_npu-2.1.0.post4-{ARM}.whl"]
    assert reasons[f"torch_npu-2.1.0.post8-{ARM}.whl"] == "is for CANN 8.0.rc3, not 8.0.rc1"
    assert "has no torch_npu here" in reasons[f"torch-2.4.0-{ARM}.whl"]
    assert "torch_npu goes with a CPU build" in reasons[f"torch-2.1.0+cu121-{ARM}.whl"]


def test_a_name_without_a_build_is_settled_by_the_wheels_contents(host, house):
    from_pypi = wheel(house, "torch", "2.5.0", MANYLINUX)
    from_source = wheel(house, "torch", "2.4.0a0+git1234567", cuda="12.1")
    unfinished = write(house / f"torch-2.6.0-{NATIVE}.whl", from_source.read_bytes()[:200])
    answer, reasons = survey(host, "cu121")
    assert answer["picked"] == [from_source.name] and answer["verdict"] == "pass"
    assert "is a CPU-only build" in reasons[from_pypi.name]
    assert "is cut short" in reasons[unfinished.name]


def test_the_nodes_driver_counts(host, house):
    host.hardware(Machine([NvidiaDriver("470.82.01"), *two_gpus()]))
    name = wheel(house, "torch", "2.3.0+cu121").name
    node = ("--sysroot", host.sysroot, "--topology", host.topology)
    assert survey(host, "cu121", *node)[1] == {
        name: "needs NVIDIA driver 525, and the nodes have 470.82.01"}


def test_files_that_are_not_wheels_are_named_with_the_cause(host, house):
    proper = wheel(house, "torch", "2.3.0+cu121").name
    mangled = [proper.replace("+", "%2B"), proper.replace(".whl", " (1).whl"), proper + ".1",
               proper.replace(".whl", ".WHL")]
    stock(house, *mangled, "torch-2.3.0.tar.gz", "torch.whl", "\x1b[2J\n.whl", "old/x")
    answer, reasons = survey(host, "cu121")
    assert answer["picked"] == [proper]
    assert {reasons[name]
            for name in mangled} == {f"has a name that pip does not read; rename it to {proper}"}
    assert "does not end in .whl" in reasons["torch-2.3.0.tar.gz"]
    assert "is not NAME-VERSION-PYTHON-ABI-PLATFORM.whl" in reasons["torch.whl"]
    assert "is a folder" in reasons["old"]
    assert "\x1b" not in host.torch_env("wheels", "--env", "cu121", house).stdout

    alone = host.torch_env("wheels", "--env", "cu121", house / "torch.whl")
    assert alone.code == 78 and "torch.whl  is not a wheel" in alone.stdout and str(house) in alone.stderr


@pytest.mark.parametrize("arguments, cause", [
    ([], "needs a profile"), (["--env", "cu121"], "has no wheelhouse"),
    (["--env", "cu121", "--torch", "new", "."], "--torch takes a release"),
    (["--env", "cu121", "--python", "/nowhere/python", "."], "/nowhere/python is not a program")])
def test_wrong_usage(host, arguments, cause):
    job = host.torch_env("wheels", *arguments)
    assert job.code == 64 and cause in job.stderr, job


def test_of_5000_files_only_the_picked_is_touched(host, house):
    crowd(house, 5000)
    picked = wheel(house, "torch", "2.3.0+cu121")
    job = host.run("strace", "-e", "trace=%file", "-s", "300", "-o", "calls", "torch-env", "wheels",
                   "--env",
                   "cu121", house)
    assert job.code == 0 and len(job.stdout.splitlines()) < 100, job
    touched = [line for line in (host.work / "calls").read_text().splitlines() if ".whl" in line]
    assert len(touched) == 1 and picked.name in touched[0]
