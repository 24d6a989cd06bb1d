"""Gives node2 a network and a /dev/shm of its own, so that `localhost` is another machine on each node."""

import os
import signal
import subprocess
from pathlib import Path

from . import paths
from .cluster import wait_until
from .files import call
from .sandbox import slurm


def set_node2_apart() -> None:
    """For the rest of this cluster's life. On both nodes the interface is `cluster0`."""
    holder = subprocess.Popen(["unshare", "--net", "sleep", "infinity"], start_new_session=True,
                              stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    network = f"/proc/{holder.pid}/ns/net"
    wait_until(lambda: os.readlink(network) != os.readlink("/proc/self/ns/net"), "the new network")
    inside = ("nsenter", f"--net={network}")
    log = paths.LOGS / "node2.log"
    starts = log.read_text().count("slurmd started on")
    pid = int((slurm.STATE / "node2.pid").read_text())
    os.kill(pid, signal.SIGTERM)
    wait_until(lambda: not Path(f"/proc/{pid}").exists(), "slurmd to end")
    call("ip", "address", "del", "192.0.2.12/24", "dev", "cluster0")
    call("ip", "link", "add", "name", "to-node2", "type", "veth", "peer", "name", "far", "netns",
         str(holder.pid))
    call("ip", "link", "set", "to-node2", "up", "master", "cluster0")
    for change in ("link set lo up", "link set far name cluster0", "link set cluster0 up",
                   "address add 192.0.2.12/24 dev cluster0"):
        call(*inside, "ip", *change.split())
    own_memory = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /dev/shm && exec "$@"', "sh")
    slurm.start_node("node2", (*inside, *own_memory))
    wait_until(lambda: log.read_text().count("slurmd started on") > starts, "slurmd to start")
