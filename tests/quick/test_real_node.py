"""The files of a real H100 node, in tests/data/h100. The answers are its nvidia-smi's and its driver's."""

import shutil

import pytest

from support import paths
from support.files import write
from support.nodes import Node, Verdict

DATA = paths.CHECKOUT / "tests/data/h100"
ADDRESS = "0000:00:06.0"
UUID = "GPU-5a17c0d0-1b2c-4d3e-8f40-000000000000"


class RealFiles:
    def write(self, root):
        write(root / "proc/driver/nvidia/version", (DATA / "version").read_bytes())
        write(root / "proc/driver/nvidia/gpus" / ADDRESS / "information", (DATA / "information").read_bytes())
        for name in (DATA / "listing").read_text().split():
            if name.endswith("/"):
                (root / name[1:]).mkdir(parents=True)
            else:
                write(root / name[1:], "", 0o666)
        names, *devices = map(str.split, (DATA / "pci").read_text().splitlines())
        for address, *values in devices:
            for name, value in zip(names[1:], values):
                write(root / "sys/bus/pci/devices" / address / name, f"{value}\n")


@pytest.fixture
def node(host):
    node = Node(host, [RealFiles()])
    shutil.copy(DATA / "topology.xml", node.folder / "topology.xml")
    return node


@pytest.mark.parametrize("with_topology", [True, False])
def test_the_gpu_is_as_nvidia_smi_has_it(node, with_topology):
    if not with_topology:
        del node.options[2:]
    facts = node.json("node")
    gpu, = facts["accelerators"]
    assert (gpu["address"], gpu["model"], gpu["architecture"], gpu["uuid"], gpu["file"], gpu["access"]) == (
        ADDRESS, "NVIDIA H100 80GB HBM3", "sm_90", UUID, "/dev/nvidia0", "usable")
    assert (facts["drivers"]["nvidia"]["version"], facts["only_on_bus"]) == ("580.178.04", [])


def test_a_gpu_that_could_be_sliced_and_is_not_is_counted(node):
    """Its folder for MIG is there, and empty."""
    assert Verdict(node.run("node", "--check", "--json", "--gres=gpu:1")).said == ""
    assert Verdict(node.run("node", "--check", "--json", "--gres=gpu:2")).said == "error node.too-few-devices"


def test_two_tasks_share_the_cores(node):
    assert [task["cpus"] for task in node.json("bind", "--tasks=2")["tasks"]] == ["0-7", "8-15"]
