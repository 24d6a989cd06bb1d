"""node.*: `torch-env node --check`, for which only proof is an error."""

import pytest

from support import vendors
from support.cases import Case, cases
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.nodes import Node, Verdict
from support.vendors import AmdDriver, AscendDriver, File, NvidiaLibraries, two_amd_gpus, two_npus

GPUS = [NvidiaDriver("535.216.03"), *two_gpus()]
NPUS = [AscendDriver(), *two_npus()]
MATCHED = [*GPUS, NvidiaLibraries("535.216.03")]
MISMATCHED = [*GPUS, NvidiaLibraries("550.54.14")]


def judge(host, parts=MATCHED, gres="gpu:2"):
    return Verdict(Node(host, parts).run("node", "--check", "--json", "--gres", gres))


test_node = cases(
    judge,
    Case("error node.no-driver", {"parts": [vendors.unclaimed_a100()]}, {"gres": "gpu:1"}),
    Case("warning node.no-driver", {"parts": [vendors.unclaimed_a100()]}, {"gres": "tmp:100G"}),
    Case("error node.too-few-devices", {"gres": "gpu:3"}, {"parts": [*GPUS, vendors.nvswitch()]}),
    Case("error node.too-few-devices", {"gres": "npu:8"}, {"parts": NPUS, "gres": "npu:2"}),
    Case("error node.driver-mismatch", {"parts": MISMATCHED}, shows="550.54.14"),
    Case("error node.driver-mismatch", {"parts": [*GPUS, NvidiaLibraries("470.42.01")]}),
    Case("error node.driver-mismatch", {"parts": [*MISMATCHED, *NPUS]},
         {"parts": [*MATCHED, *NPUS], "gres": "gpu:4"}),
    # No job can meet these.
    Case("warning node.driver-mismatch", {"parts": MISMATCHED}, {"gres": "(null)"}),
    Case("warning node.driver-mismatch", {"parts": [*MISMATCHED, *NPUS]}, {"parts": [*MATCHED, *NPUS]}),
)

SOUND = {
    "sound": ([*GPUS, NvidiaLibraries("535.216.03"), vendors.nvswitch(), vendors.bmc_video()], "gpu:a100:2"),
    "more than declared": (GPUS, "gpu:1,shard:8"),
    "a CPU node": ([vendors.bmc_video()], "(null)"),
    "MIG slices": ([*GPUS, vendors.mig_slice(0)], "gpu:1g.5gb:7,gpu:a100:1"),
    "an unknown kind": ([vendors.gaudi()], "gpu:8"),
    "NPUs declared as GPUs": (NPUS, "gpu:2"),
    "AMD": ([AmdDriver(), *two_amd_gpus()], "gpu:2(S:0-1)"),
    "cuda-compat among the system's": ([*GPUS, NvidiaLibraries("580.65.06", nvml="535.216.03")], "gpu:2"),
    "a driver that loads on demand": (
        [vendors.unclaimed_a100(), File("usr/bin/nvidia-modprobe", mode=0o755)], "gpu:1"),
}


@pytest.mark.parametrize("parts, gres", SOUND.values(), ids=SOUND)
def test_a_sound_node_hears_nothing(host, parts, gres):
    assert judge(host, parts, gres).said == ""


@pytest.mark.parametrize("parts", [[vendors.unclaimed_a100()], MISMATCHED])
def test_a_node_that_slurm_conf_does_not_name_is_in_doubt(host, parts):
    node = Node(host, parts)
    assert node.run("node", "--check", env={"SLURMD_NODENAME": "dynamic7"}).code == 0


def test_node_check_skips_and_counts(host):
    node = Node(host, Machine())
    assert node.run("node", "--check", "--gres=gpu:4").code == 78
    assert node.run("node", "--check", "--gres=gpu:4", "--skip=node.too-few-devices").code == 0
