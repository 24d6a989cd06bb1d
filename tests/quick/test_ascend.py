"""ascend.*, on simulated hardware, with a miniature CANN and stand-ins for torch and torch_npu."""

import json
from dataclasses import replace

import pytest

from support import vendors
from support.cases import Case, cases
from support.files import write
from support.hardware import Machine
from support.libraries import shared_library
from support.manual import venv
from support.nodes import Node, in_step, stand_in_torch, stand_in_torch_npu
from support.vendors import AscendDriver, cann, two_npus

HEALTHY = [AscendDriver(), *two_npus()]
FILTER = "ASCEND_RT_VISIBLE_DEVICES"
SHOW_FILTER = ("sh", "-c", f"echo ${{{FILTER}-unset}}")
FOR_THE_COMPILER = ["attrs-23.1", "psutil-5.9", "scipy-1.13", "sympy-1.12", "decorator-5.1"]


def judge(host, torch="2.2.0+cpu", npu="2.2.0", release="8.0.RC1", series="V100R001C17", env=None,
          parts=HEALTHY, packages=FOR_THE_COMPILER, numpy="1.26.4", **build):
    python, site = venv(host)
    stand_in_torch(site, torch, **build)
    if npu:
        stand_in_torch_npu(site, npu)
    for name in (*packages, f"numpy-{numpy}"):
        write(site / f"{name}.dist-info/METADATA", "")
    home = cann(host.work / "cann", release, series)
    compiler = write(home / "python/site-packages/tbe/__init__.py", "").parents[1]
    variables = {"PYTHONPATH": compiler, "ASCEND_HOME_PATH": home, "ASCEND_OPP_PATH": home / "opp"}
    return Node(host, parts).check("ascend", python, "-c", "import torch", env={**variables, **(env or {})})


LATER = {"torch": "2.6.0+cpu", "npu": "2.6.0", "release": "8.2.RC1"}
CUDA_BUILD = {"torch": "2.6.0+cu124", "cuda": "12.4"}

test_ascend = cases(
    judge,
    Case("error ascend.no-torch-npu", {"npu": None}, {"torch": "2.1.0", "npu": "2.1.0.post4"},
         fix="torch-npu==2.1.0.post4"),
    Case("error ascend.torch-version", {"torch": "2.4.0"}, fix="torch==2.2.0"),
    Case("warning ascend.torch-version", {"torch": "2.2.2"}, fix="torch==2.2.0"),
    Case("note ascend.torch-build", CUDA_BUILD, LATER, fix="/whl/cpu"),
    Case("error ascend.torch-build", CUDA_BUILD, {**LATER, "parts": [*HEALTHY, *Machine().parts]},
         fix="torch==2.6.0"),
    Case("error ascend.cxx11-abi", {"cxx11_abi": True}, fix="torch==2.2.0"),
    Case("warning ascend.debug-build", {"debug": True}, fix="torch==2.2.0"),
    Case("warning ascend.cann-version", {"npu": "2.2.0.post2"}, fix="--torch-env=cann8.0.rc2"),
    Case("error ascend.toolkit", {"env": {"ASCEND_OPP_PATH": None}}, fix="cann/opp"),
    Case("warning ascend.compiler-packages", {"env": {"PYTHONPATH": None}}, fix="cann/python/site-packages"),
    Case("warning ascend.compiler-packages", {"packages": FOR_THE_COMPILER[:-1]}, fix="decorator"),
    Case("warning ascend.numpy", {"numpy": "2.1.0"},
         {"torch": "2.3.1", "npu": "2.3.1", "release": "8.0.RC2"}, fix="numpy<2"),
    Case("warning ascend.driver", {"series": "V100R001C23"}, fix="torch-env list"),
    Case("warning ascend.firmware", {"parts": [AscendDriver(firmware="6.4.0.4.220"), *two_npus()]}),
    Case("error device.hidden", {"env": {FILTER: "1,0"}}, {"env": {FILTER: "1"}}),
    Case("error device.hidden", {"env": {FILTER: "2"}}, {"env": {FILTER: "1"}}),
    Case("error device.no-driver", {"parts": [replace(vendors.gaudi(), vendor=0x19E5, device=0xD801)]}),
)

SOUND_PAIRS = {
    "the oldest": {"torch": "1.8.1", "npu": "1.8.1.post2", "release": "6.3.RC2"},
    "a release candidate": {"torch": "1.8.1", "npu": "1.8.1rc2", "release": "5.1.RC2"},
    "before torch_npu": {"torch": "1.5.0+ascend", "npu": None},
    "a CANN patch": {"torch": "2.3.1", "npu": "2.3.1", "release": "8.0.RC2.2"},
    "unlisted": {"torch": "2.99.0", "npu": "2.99.0"},
}


@pytest.mark.parametrize("pair", SOUND_PAIRS)
def test_a_sound_pair_hears_nothing(host, pair):
    assert judge(host, **SOUND_PAIRS[pair]).said == ""


def test_a_card_of_two_chips_keeps_both(host):
    host.write("conf/slurm.conf", "NodeName=gpu01 Gres=gpu:1\n")
    host.write("conf/gres.conf", "Name=gpu MultipleFiles=/dev/davinci[0-1]\n")
    variables = in_step(SLURM_STEP_GPUS="0", SLURM_CONF=str(host.work / "conf/slurm.conf"))
    assert Node(host, HEALTHY).run("run", "--env", "ascend", "--", *SHOW_FILTER,
                                   env=variables).stdout == "0,1\n"


def test_npus_are_known_by_pci_id_and_numbered_by_the_driver(host):
    compressor = replace(vendors.gaudi(), vendor=0x19E5, device=0xA250)
    bmc = replace(vendors.bmc_video(), vendor=0x19E5, device=0x1711)
    facts = Node(host, [*HEALTHY, compressor, bmc]).json("node")
    assert [(npu["file"], npu["address"]) for npu in facts["accelerators"]] == [
        ("/dev/davinci0", "0000:c1:00.0"), ("/dev/davinci1", "0000:01:00.0")]
    assert facts["only_on_bus"] == []
    assert (facts["drivers"]["ascend"]["version"], facts["drivers"]["ascend"]["firmware"]) == (
        "24.1.rc1", "7.1.0.6.220")


def test_ids_that_only_root_may_read_are_not_guessed(host):
    node = Node(host, [AscendDriver(), *two_npus(id_mode=0)])
    assert node.check("ascend").said == ""
    assert [task["devices"] for task in node.json("bind")["tasks"]] == [["/dev/davinci0"], ["/dev/davinci1"]]


def test_the_toolkits_stub_driver_is_refused(host):
    devlib = shared_library(host.work / "cann/devlib", "libascend_hal.so").parent
    verdict = Node(host, HEALTHY).check("ascend", env={"LD_LIBRARY_PATH": devlib})
    assert (verdict.said, verdict.fix) == ("error driver.stub", "unset LD_LIBRARY_PATH")
    assert str(devlib) in json.dumps(verdict.findings)
