"""Gives the private cluster a real slurmdbd, for the rest of its life."""

import os
import platform
import signal
import subprocess
from pathlib import Path

from . import assets, paths
from .cluster import admin, wait_until
from .files import call, write
from .sandbox import slurm

DATABASE = Path("/run/database")
SETTINGS = """AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=login
AccountingStorageTRES=gres/gpu
AccountingStoreFlags=job_comment,job_script,job_env
"""


def listens(port: int) -> bool:
    return any(f":{port:04X} " in line and " 0A " in line for line in Path("/proc/net/tcp").open())


def start() -> None:
    call("cp", "--archive", "--no-clobber", f"{assets.get('accounting')}/usr/.", "/usr/")
    # The cluster's own libstdc++ is an old one.
    with_libraries = ("env", f"LD_LIBRARY_PATH=/usr/lib/{platform.machine()}-linux-gnu")
    options = ("--no-defaults", "--user=root", f"--datadir={DATABASE}", "--innodb-log-file-size=8M",
               "--innodb-use-native-aio=0")
    call(*with_libraries, "mariadb-install-db", *options, "--force", "--skip-name-resolve")
    slurm.daemon("mariadb", *with_libraries, "mariadbd", *options, f"--socket={DATABASE}/socket",
                 "--bind-address=127.0.0.1", "--skip-grant-tables")
    wait_until(lambda: listens(3306), "MariaDB to listen", 40)
    write(paths.SLURM_ETC / "slurmdbd.conf",
          f"DbdHost=login\nSlurmUser=root\nPidFile={slurm.STATE}/slurmdbd.pid\nStorageUser=root\n"
          "StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\n", 0o600)
    slurm.daemon("slurmdbd", "slurmdbd", "-D")
    wait_until(lambda: listens(6819), "slurmdbd to listen", 40)
    configuration = paths.SLURM_ETC / "slurm.conf"
    write(configuration, SETTINGS + configuration.read_text())
    # sacct shows a job's script only to a user whom the database knows.
    for entity in ("cluster private", "account lab", f"user {paths.USER} account=lab"):
        admin("sacctmgr", "--immediate", "add", *entity.split())
    restart_controller()


def restart_controller() -> None:
    """It comes back without the jobs that have ended, as it would be some minutes after them."""
    last_job = admin("squeue", "--noheader", "--states=all", "--format=%A").split()
    os.kill(int((slurm.STATE / "slurmctld.pid").read_text()), signal.SIGTERM)
    wait_until(lambda: not listens(6817), "slurmctld to stop")
    with (paths.SLURM_ETC / "slurm.conf").open("a") as configuration:
        configuration.write(f"FirstJobId={max(map(int, last_job), default=0) + 1}\n")
    slurm.daemon("slurmctld", "slurmctld", "-D", "-c", "-i")
    wait_until(lambda: subprocess.run(["scontrol", "reconfigure"], capture_output=True).returncode == 0,
               "slurmctld to answer")


def wait_for(job_id: int | None, state: str) -> None:
    """A short job is there as root's at first, until slurmctld has sent the rest."""
    command = ("sacct", "--allusers", "-X", "--parsable2", f"--jobs={job_id}", "--format=UID,State")
    wait_until(lambda: f"{paths.UID}|{state}" in admin(*command), f"sacct to show job {job_id} as {state}")
