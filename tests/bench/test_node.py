"""The device checks and the binding plan for a 256-thread node, beside hwloc's own tool loading it."""

from support import paths
from support.bench import at_most, command, medians
from support.nodes import Node
from support.topologies import epyc_with_eight_gpus


def test_devices_and_plan(cluster):
    node = Node(cluster, epyc_with_eight_gpus())
    assert node.json("node")["cpus"] == "0-255"
    assert [len(task["devices"]) for task in node.json("bind")["tasks"]] == [1] * 8
    assert node.check("nvidia", env={"CUDA_VISIBLE_DEVICES": "8"}).said == "error device.hidden"

    def torch_env(subcommand, *arguments):
        return command(paths.TORCH_ENV, subcommand, *node.options, *arguments, **cluster.as_user())

    # Without plugins and with nothing to draw, this is lstopo at its fastest.
    lstopo = command("lstopo-no-graphics", "--input", node.folder / "topology.xml", "--only", "machine",
                     **cluster.as_user({"HWLOC_PLUGINS_PATH": "/dev/null"}))
    ours = {"bind: devices and the plan for 8 tasks": torch_env("bind", "--tasks", "8"),
            "check: devices and driver": torch_env("check", "--env", "nvidia", "--skip", "library", "--",
                                                   "true"),
            "node --check": torch_env("node", "--check", "--gres", "gpu:8")}
    taken = medians({"lstopo": lstopo, **ours})
    assert all([at_most(f"{name} / lstopo", taken[name] / taken["lstopo"], 1.5) for name in ours])
