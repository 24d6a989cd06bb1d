"""How long a step goes on after one of its ranks is refused."""

import subprocess
import time

import pytest

from support.bench import at_most
from support.hardware import Machine, NvidiaDriver


@pytest.mark.parametrize("healthy_ranks", ["running", "still loading modules"])
def test_end_of_a_refused_step(cluster, modules, healthy_ranks):
    modules.gcc("11.3.0")
    cuda = modules.cuda("12.1.1")
    if healthy_ranks != "running":
        cuda.append('if mode() == "load" then os.execute("test $(hostname) = node2 || sleep 600") end')
    cluster.hardware(Machine([NvidiaDriver()]), "node2")

    def seconds_after_the_verdict():
        with subprocess.Popen(["srun", "--torch-env=cu121", "--gres=gpu:2", "-N2", "-n4", "sleep", "60"],
                              stderr=subprocess.PIPE, text=True, **cluster.as_user()) as srun:
            assert any("cannot start on node2" in line for line in srun.stderr)
            verdict = time.perf_counter()
            srun.communicate()
        assert srun.returncode != 0
        return time.perf_counter() - verdict

    print()
    assert at_most(f"seconds from the verdict to srun's exit, worst of 5, healthy ranks {healthy_ranks}",
                   max(seconds_after_the_verdict() for _ in range(5)), 5)
