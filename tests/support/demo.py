"""What scripts/demo does inside the cluster. Every outcome that it shows is checked."""

import os
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from . import main_job, paths, story
from .cluster import EX_CONFIG, Cluster, Job
from .sandbox.init import as_user

INTRODUCTION = f"""
This is a private Slurm cluster of two nodes, with munge and Lmod. Jobs run as the user {paths.USER}.
torch-env is enabled by one line in plugstack.conf, and there is no site.lua.

  Real       Slurm, Lmod, conda-forge's torch 2.5.1, and the modules' libcudart and libstdc++.
  Simulated  The hardware. Each node's two GPUs and its driver are only files, so torch computes on the CPU.
  Arranged   libcudart and libstdc++ were deleted from torch's environment, so that it needs modules as a
             site's own build does. No file of it was changed. The nodes' default libstdc++ is Debian 11's.
             The modules are cuda/12.1.1, gcc/10.2.1, gcc/12.2.0 and gcc/14.2.0.
"""


@dataclass
class Scene:
    caption: str
    command: str
    code: int
    shows: str
    state: str | None


SCENES = [
    Scene("Without the option, the job dies for want of CUDA.",
          "srun --gres=gpu:1 python x.py", 1, "libcudart.so.12: cannot open shared object file", "FAILED"),
    Scene("With CUDA and the newest gcc that it accepts, it dies for another reason.",
          "module load cuda gcc/12.2.0; srun --gres=gpu:1 python x.py", 1, "`CXXABI_1.3.15' not found",
          "FAILED"),
    Scene("With the option, it gets the modules that it needs.",
          "srun --torch-env=cu121 --gres=gpu:1 python x.py", 0, story.SCRIPT_RAN, "COMPLETED"),
    Scene("A job that needs a package that is not installed is refused before its script starts.",
          "srun --torch-env=cu121 --gres=gpu:1 python tune.py", EX_CONFIG, "error[script.import]", "FAILED"),
    Scene("A mistyped profile never reaches the queue.",
          "srun --torch-env=cuu121 python x.py", EX_CONFIG, "error[profile.unknown]", None),
]


def bold(text: str) -> str:
    return f"\033[1m{text}\033[0m" if sys.stdout.isatty() and "NO_COLOR" not in os.environ else text


def abridged(job: Job) -> str:
    """The job's output, with only the error lines of a traceback."""
    lines = job.stderr.splitlines()
    if "Traceback (most recent call last):" in lines:
        lines = ["[traceback]", *(textwrap.shorten(line, 200) for line in lines
                                  if line.split(":")[0].isalpha() and line.split(":")[0].endswith("Error"))]
    return "\n".join([*lines, *job.stdout.splitlines()])


def play(cluster: Cluster, scene: Scene) -> bool:
    print(f"\n# {scene.caption}\n{bold('$ ' + scene.command)}", flush=True)
    job = cluster.shell(scene.command)
    cluster.wait_for_idle()
    print(abridged(job))
    outcome = f"job {job.id} {job.state}" if job.id else "no job"
    print(f"[exit code {job.code}, {outcome}, both nodes idle]")
    if (job.code, job.state) == (scene.code, scene.state) and scene.shows in job.stdout + job.stderr:
        return True
    print(f"UNEXPECTED: wanted exit code {scene.code}, state {scene.state} and {scene.shows!r}; got {job}")
    return False


def main(arguments: list[str]) -> int:
    cluster = Cluster()
    cluster.reset()
    cluster.work = paths.HOME
    with main_job.site(cluster) as environment:
        print(INTRODUCTION, end="")
        return show(cluster, environment, arguments)


def show(cluster: Cluster, environment: Path, arguments: list[str]) -> int:
    if arguments == ["--shell"]:
        cluster.write(".profile", f"export CONDA_PREFIX={environment} PATH={environment}/bin:$PATH\n")
        suggestions = [*(scene.command for scene in SCENES), "torch-env check --env cu121 -- python x.py"]
        print("\nTry these. Leaving the shell ends the cluster.\n", *suggestions, sep="\n  ", flush=True)
        shell = as_user([])
        os.execvp(shell[0], shell)

    as_expected = [play(cluster, scene) for scene in SCENES]
    print(f"\n{sum(as_expected)} of {len(SCENES)} outcomes were as expected.",
          "To try it yourself: scripts/demo --shell")
    return 0 if all(as_expected) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
