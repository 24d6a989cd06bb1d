"""What a step costs with --torch-preflight, against one whose script only starts torch.distributed."""

from support import preflight
from support.bench import at_most, command, medians

BASELINE = "import torch.distributed as d; d.init_process_group('gloo'); d.destroy_process_group()"


def test_preflight(cluster, asset):
    preflight.set_up(cluster, asset("conda-cpu"))

    def step(option, code):
        return command("srun", "--torch-env=cpu", "-N2", option, "python", "-c", code, **cluster.as_user())

    times = medians({"plain": step("--torch-dist", BASELINE), "preflight": step("--torch-preflight", "pass")})
    assert at_most("times a script that calls init_process_group", times["preflight"] / times["plain"], 1.5)
