"""A step of two nodes of 128 tasks, beside the same step without the option."""

import pytest

from support import story
from support.bench import ROUNDS, at_most, medians

WIDE = ("srun", "--gres=gpu:2", "-N2", "-n256", "--overcommit")
NODES = 2


@pytest.mark.parametrize("outcome", ["starts", "is refused"])
def test_full_width(cluster, asset, outcome):
    """The program does nothing, since 256 imports of torch would hide all else."""
    story.set_up(cluster, asset("site-built"))
    cluster.modulepath(asset("site-modules") / "modulefiles")
    is_refused = outcome == "is refused"
    cluster.write("idle.py", "def unused():\n    import torch\n")
    cluster.write("broken.py", "import not_installed\nimport torch\n")
    program = ("python", "broken.py" if is_refused else "idle.py")

    def ends_with(code, *words):
        def run():
            job = cluster.run(*words)
            assert job.code == code, job
            if "--torch-env=cu121" in words:
                assert "not checked" not in job.stderr, job
                assert ("cannot start on node" in job.stderr) == is_refused, job
        return run

    taken = medians({
        "with the option": ends_with(78 * is_refused, *WIDE, "--torch-env=cu121", *program),
        "without": ends_with(int(is_refused), *WIDE, *program),
        "one check, with any confirming import": ends_with(
            78 * is_refused, "torch-env", "check", "--env=cu121", "--skip=device,driver", "--", *program),
    }, min(ROUNDS, 5), before_each=cluster.wait_for_idle)
    allowed = taken["without"] + NODES * taken["one check, with any confirming import"]
    assert at_most(f"a step that {outcome} / (the same without the option + one check a node)",
                   taken["with the option"] / allowed, 1.5)
