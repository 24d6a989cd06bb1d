"""What the hook for a torch that is chosen later costs a real wheel, beside the same shell without it."""

from support.bench import at_most, command, medians
from support.jobs import environment_of


def test_the_hook(cluster, modules, asset):
    modules.add("cuda/12.1.1", prefix=asset("site-modules") / "cuda/12.1.1")
    shell = environment_of(cluster.srun("--gres=gpu:1", "--torch-env=cu121", "bash", input="env -0"))
    assert "later_torch" in shell["PYTHONPATH"]
    python = asset("pypi-cu121") / "bin/python"
    rivals = {"with the hook": shell, "without": {**shell, "PYTHONPATH": None}}
    taken = medians({f"{code}, {name}": command(python, "-c", code, **cluster.as_user(env))
                     for code in ("pass", "import torch") for name, env in rivals.items()})
    activate = f"source {python.parent}/activate"
    rivals["without"]["BASH_FUNC_hash%%"] = None
    medians({f"an activation, {name}": command("bash", "-c", activate, **cluster.as_user(env))
             for name, env in rivals.items()})
    assert at_most("import torch, with the hook / without",
                   taken["import torch, with the hook"] / taken["import torch, without"], 1.05)
