"""Configures and starts munged, slurmctld and a slurmd for each node."""

import os
import subprocess
from pathlib import Path
from typing import Sequence

from .. import paths
from ..cluster import daemon_logs, wait_until
from ..files import empty, write
from ..hardware import device_node
from . import other_slurm

STATE = Path("/run/slurm")
MUNGE = Path("/run/munge")

# No cgroup plugin: those would rearrange the host's own cgroups.
SLURM_CONF = f"""\
ClusterName=private
SlurmctldHost=login
SlurmUser=root
StateSaveLocation={STATE}/state
SlurmdSpoolDir={STATE}/%n
SlurmctldPidFile={STATE}/slurmctld.pid
SlurmdPidFile={STATE}/%n.pid
SlurmctldLogFile={paths.LOGS}/slurmctld.log
SlurmdLogFile={paths.LOGS}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=2
MessageTimeout=30
MinJobAge=3600
GresTypes=gpu,npu
NodeName=DEFAULT Sockets=2 CoresPerSocket=1 ThreadsPerCore=1 RealMemory=8000 Gres=gpu:2,npu:2
NodeName=node1 Port=6821
NodeName=node2 Port=6822
PartitionName=gpu Nodes=node[1-2] Default=YES
PartitionName=first Nodes=node1
PartitionName=second Nodes=node2
Include {paths.SLURM_ETC}/extra.conf
"""

# Slurm needs only files that exist. They are apart from the nodes' sysroots, which tests replace.
GRES_CONF = f"""\
Name=gpu File={STATE}/dev/nvidia[0-1]
Name=npu File={STATE}/dev/davinci[0-1]
"""


def start() -> None:
    configure()
    daemon("munged", "munged", "--foreground", "--force", f"--key-file={MUNGE}/key",
           f"--seed-file={MUNGE}/seed", f"--log-file={paths.LOGS}/munged.log")
    wait_until((MUNGE / "munge.socket.2").exists, "munged to start")
    controller = daemon("slurmctld", "slurmctld", "-D", "-c", "-i")
    wait_until(lambda: controller.poll() is not None or ":1AA1 " in Path("/proc/net/tcp").read_text(),
               "slurmctld to listen on port 6817")
    if controller.poll() is not None:
        raise RuntimeError(f"slurmctld has ended\n{daemon_logs()}")
    for node in paths.NODE_NAMES:
        start_node(node)


def start_node(node: str, under: Sequence[str] = (), options: Sequence[str] = ()) -> None:
    # Slurm sees the simulated packages, whatever the host has; each node has its own host name.
    daemon(node, *under, "env", "HWLOC_SYNTHETIC=package:2 core:1 pu:1", "unshare", "--uts", "sh", "-c",
           f'hostname {node} && exec /usr/sbin/slurmd -D -N {node} "$@"', "sh", *options)


def configure() -> None:
    empty(paths.SLURM_ETC)
    write(paths.SLURM_ETC / "slurm.conf", SLURM_CONF)
    write(paths.SLURM_ETC / "gres.conf", GRES_CONF)
    write(paths.SLURM_ETC / "extra.conf", "\n")
    if installation := other_slurm.prefix():
        other_slurm.lead_to_our_configuration(installation)
    # From 23.11 slurmd sets up cgroups unless told not to. Older releases do not know the value.
    if subprocess.check_output(["slurmd", "-V"], text=True).split()[-1] >= "23.11":
        write(paths.SLURM_ETC / "cgroup.conf", "CgroupPlugin=disabled\n")
    write(MUNGE / "key", os.urandom(128), 0o600)
    for minor, name in enumerate(("nvidia0", "nvidia1", "davinci0", "davinci1")):
        device_node(STATE / "dev" / name, minor)
    for folder in ("state", *paths.NODE_NAMES):
        (STATE / folder).mkdir()


def daemon(name: str, *command: str) -> subprocess.Popen[bytes]:
    with open(paths.LOGS / f"{name}.out", "w") as log:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd="/",
                                env={"PATH": "/usr/sbin:/usr/bin"}, start_new_session=True)
