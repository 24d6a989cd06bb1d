"""Drives the private cluster from inside: as its administrator, and as an ordinary user who submits jobs."""

import re
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any, Callable

from . import paths
from .files import empty, variables_in, write
from .hardware import Machine
from .user import TIME_LIMIT, Job, User

__all__ = ["EX_CONFIG", "TIME_LIMIT", "Cluster", "Job", "admin", "daemon_logs", "login_environment",
           "wait_until"]

EX_CONFIG = 78
UNFINISHED = {"PENDING", "CONFIGURING", "RUNNING", "COMPLETING"}
HARDWARE_KEYS = f'sysroot = "{paths.NODES}/%n/sysroot", topology = "{paths.NODES}/%n/topology.xml",'


def wait_until(condition: Callable[[], object], what: str, limit: float = TIME_LIMIT) -> None:
    start = time.monotonic()
    while not condition():
        waited = time.monotonic() - start
        if waited > limit:
            raise TimeoutError(f"waited {limit:.0f} s for {what}\n{daemon_logs()}")
        # Most conditions start a Slurm client, so a long wait asks less often.
        time.sleep(min(0.02 + waited / 4, 0.5))


def daemon_logs(lines: int = 15) -> str:
    tails = {log.name: log.read_text(errors="replace").splitlines()[-lines:]
             for log in sorted(paths.LOGS.glob("*.out"))}
    return "\n".join(f"{name}: {line}" for name, tail in tails.items() for line in tail)


def admin(*command: str | Path) -> str:
    """Runs a Slurm client as root, and gives its output."""
    return subprocess.check_output(command, text=True, errors="replace", stdin=subprocess.DEVNULL,
                                   timeout=TIME_LIMIT)


def _reconfigurations(node: str) -> int:
    """slurmd does not log that it has read slurm.conf again, but it logs a look at CPU frequencies after."""
    return (paths.LOGS / f"{node}.log").read_bytes().lower().count(b"cpu frequency")


@cache
def login_environment() -> dict[str, str]:
    start = {"HOME": str(paths.HOME), "USER": paths.USER, "LOGNAME": paths.USER, "SHELL": "/bin/bash"}
    listing = subprocess.check_output(["/bin/bash", "--login", "-c", "env -0"], env=start, cwd="/", text=True,
                                      user=paths.UID, group=paths.UID, extra_groups=[],
                                      stdin=subprocess.DEVNULL, timeout=TIME_LIMIT)
    return {name: value for name, value in variables_in(listing).items() if name not in ("_", "PWD")}


class Cluster(User):
    """`reset` renews the user's `env` and `work`."""

    def __init__(self) -> None:
        super().__init__(paths.TORCH_ENV, paths.HOME, paths.UID)

    def logs(self) -> str:
        return daemon_logs()

    def reset(self) -> None:
        """Restores what tests change: jobs, node states, configuration, hardware, modules and home."""
        if admin("squeue", "--noheader"):
            admin("scancel", "--user", paths.USER)
        self.slurm_conf("")
        for node, state in self.node_states().items():
            if state.startswith(("drain", "down")):
                admin("scontrol", "update", f"NodeName={node}", "State=RESUME")
        self.wait_for_idle()
        self.plugstack("optional")
        self.site("")
        self.hardware(Machine())
        empty(paths.HOME)
        empty(paths.APPS)
        paths.MODULEFILES.mkdir()
        self.modulepath(paths.MODULEFILES)
        self.env = {**login_environment(), "MODULEPATH": str(paths.MODULEFILES)}
        self.work = Path(tempfile.mkdtemp(prefix="work-", dir=paths.SCRATCH.resolve()))
        self.work.chmod(0o755)
        shutil.chown(self.work, paths.UID, paths.UID)

    # The administrator's side.

    def site(self, fields: str) -> None:
        write(paths.SITE_LUA, f"return {{ {HARDWARE_KEYS}\n{fields}\n}}\n")

    def plugstack(self, mode: str | None, arguments: str = f"config={paths.SITE_LUA}") -> None:
        """`mode` is "optional" or "required"; None removes the plugin."""
        write(paths.SLURM_ETC / "plugstack.conf", f"{mode} {paths.PLUGIN} {arguments}\n" if mode else "")

    def slurm_conf(self, lines: str) -> None:
        """Sets lines to follow slurm.conf's own, such as `Prolog=`, and has the daemons read them."""
        extra = paths.SLURM_ETC / "extra.conf"
        if extra.read_text().strip() != lines.strip():
            write(extra, f"{lines}\n")
            before = {node: _reconfigurations(node) for node in paths.NODE_NAMES}
            admin("scontrol", "reconfigure")
            wait_until(lambda: all(_reconfigurations(node) > count for node, count in before.items()),
                       "the nodes to read slurm.conf")

    def hardware(self, machine: Machine, *nodes: str) -> None:
        """Replaces the simulated hardware of `nodes`, or of all."""
        for node in nodes or paths.NODE_NAMES:
            machine.write(paths.NODES / node)

    def sysroot(self, node: str) -> Path:
        return paths.NODES / node / "sysroot"

    def topology(self, node: str) -> Path:
        return paths.NODES / node / "topology.xml"

    def modulepath(self, *folders: Path) -> None:
        """Sets the site's MODULEPATH, for this user's environment and for new logins."""
        write(Path("/etc/lmod/modulespath"), "".join(f"{folder}\n" for folder in folders))
        self.env["MODULEPATH"] = ":".join(map(str, folders))

    def node_states(self) -> dict[str, str]:
        listing = admin("sinfo", "--noheader", "--Node", "--format=%N %T")
        return {node: state for node, state in map(str.split, listing.splitlines())}

    def wait_for_idle(self) -> None:
        wait_until(lambda: set(self.node_states().values()) == {"idle"}, "the nodes to be idle")

    def job_field(self, job_id: int | str, name: str) -> str:
        """A field of `scontrol show job`, such as ExitCode or NodeList."""
        found = re.search(rf"(?:^|\s){name}=(\S*)", admin("scontrol", "show", "job", str(job_id)))
        assert found, f"job {job_id} has no field {name}"
        return found[1]

    def final_state(self, job_id: int, timeout: float = TIME_LIMIT) -> str:
        wait_until(lambda: self.job_field(job_id, "JobState") not in UNFINISHED, f"job {job_id} to end",
                   timeout)
        return self.job_field(job_id, "JobState")

    # The user's side. Every command takes the keyword arguments of `run`.

    def srun(self, *arguments: str | Path, **options: Any) -> Job:
        return self.submit("srun", *arguments, **options)

    def salloc(self, *arguments: str | Path, **options: Any) -> Job:
        return self.submit("salloc", *arguments, **options)

    def shell(self, script: str, **options: Any) -> Job:
        """Runs lines of bash, which has `module`, and follows the first job that they submit."""
        return self.submit("bash", "-c", script, **options)

    def sbatch(self, script: str, *arguments: str | Path, **options: Any) -> Job:
        """Submits the text `script` and waits. The result is the job's, or sbatch's if there is no job."""
        file = self.write("job.sh", script if script.startswith("#!") else f"#!/bin/bash\n{script}")
        job = self.submit("sbatch", f"--output={self.work}/%j.out", f"--error={self.work}/%j.err", *arguments,
                          file, **options)
        if job.id is None:
            return job
        code, killed_by = map(int, self.job_field(job.id, "ExitCode").split(":"))
        stdout, stderr = (log.read_text(errors="replace") if log.exists() else ""
                          for log in (self.work / f"{job.id}.out", self.work / f"{job.id}.err"))
        return Job(128 + killed_by if killed_by else code, stdout, job.stderr + stderr, job.id, job.state)

    def submit(self, *command: str | Path, **options: Any) -> Job:
        """Like `run`, and then waits for the end of the first job that the command submitted."""
        next_id = self._next_job_id()
        job = self.run(*command, **options)
        if self._next_job_id() > next_id and next_id in self._job_ids():
            job.id, job.state = next_id, self.final_state(next_id, options.get("timeout", TIME_LIMIT))
        return job

    def assert_refused(self, job: Job, id_or_text: str) -> None:
        """The job was refused on its node, for this reason, and did the nodes no harm."""
        assert job.code == EX_CONFIG, job
        self._assert_reason(job, id_or_text)
        assert job.state == "FAILED", job
        busy = {"allocated", "mixed", "completing"}
        wait_until(lambda: not busy & set(self.node_states().values()), "the job to leave its nodes")
        assert set(self.node_states().values()) == {"idle"}, self.node_states()

    def assert_not_submitted(self, job: Job, id_or_text: str) -> None:
        """The job was refused before it reached the queue."""
        assert job.code == EX_CONFIG, job
        self._assert_reason(job, id_or_text)
        assert job.id is None, job
        assert set(self.node_states().values()) == {"idle"}, self.node_states()

    def _assert_reason(self, job: Job, id_or_text: str) -> None:
        is_id = re.fullmatch(r"[a-z]+\.[a-z0-9-]{3,}", id_or_text)
        assert (f"error[{id_or_text}]" if is_id else id_or_text) in job.stderr, job

    def _next_job_id(self) -> int:
        found = re.search(r"NEXT_JOB_ID\s*= (\d+)", admin("scontrol", "show", "config"))
        assert found
        return int(found[1])

    def _job_ids(self) -> set[int]:
        return set(map(int, admin("squeue", "--noheader", "--states=all", "--format=%A").split()))
