"""The device checks and the binding plan for a 256-thread node, beside hwloc's own tool loading it."""

from support import paths
from support.bench import at_most, command, medians
from support.nodes import PROFILES, Node
from support.topologies import epyc_with_eight_gpus


def test_devices_and_plan(cluster):
    node = Node(cluster, epyc_with_eight_gpus())
    assert node.json("node")["cpus"] == "0-255"
    assert [len(task["devices"]) for task in node.json("bind")["tasks"]] == [1] * 8
    assert node.check("nvidia", env={"CUDA_VISIBLE_DEVICES": "8"}).said == "error device.hidden"
    cluster.site(f'{PROFILES}, severity = {{ library = "off" }}')

    def torch_env(subcommand, *arguments):
        return command(paths.TORCH_ENV, subcommand, *node.options, *arguments, **cluster.as_user())

    # Without plugins and with nothing to draw, this is lstopo at its fastest.
    lstopo = command("lstopo-no-graphics", "--input", node.folder / "topology.xml", "--only", "machine",
                     **cluster.as_user({"HWLOC_PLUGINS_PATH": "/dev/null"}))
    taken = medians({
        "lstopo": lstopo,
        "bind": torch_env("bind", "--tasks", "8"),
        "check": torch_env("check", "--env", "nvidia", "--", "true"),
        "node --check": torch_env("node", "--check", "--gres", "gpu:8"),
        "resolve": command(paths.TORCH_ENV, "resolve", "nvidia", **cluster.as_user()),
        "start": command(paths.TORCH_ENV, "list", "--help", **cluster.as_user()),
    })
    for name in ("check", "node --check"):
        print(f"  {taken[name] / taken['lstopo']:8.2f}  the whole of {name} / lstopo")
    # `check` also resolves the profile, which is not the devices' cost. Starting a process is, as for lstopo.
    devices = taken["check"] - taken["resolve"] + taken["start"]
    assert all([at_most("devices and the plan for 8 tasks / lstopo", taken["bind"] / taken["lstopo"], 1.5),
                at_most("device and driver checks / lstopo", devices / taken["lstopo"], 1.5)])
