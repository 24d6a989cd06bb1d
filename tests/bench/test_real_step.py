"""What the option costs a real step beside a hand-written `module load`, in time and file-system calls."""

import subprocess

import pytest

from support import paths, story
from support.bench import at_most, command, medians

BY_HAND = "module load gcc/12.2.0 cuda/12.1.1 cudnn/8.9.2"
STEPS = {"--torch-env=cu121": ("srun", "--torch-env=cu121", "python", "x.py"),
         "module load": ("srun", "bash", "-c", f"{BY_HAND} && exec python x.py")}


@pytest.fixture
def allocation(cluster, asset):
    """The user's environment inside a job that holds a node, and has loaded nothing."""
    story.set_up(cluster, asset("site-built"))
    cluster.write("x.py", "import torch\n")
    with subprocess.Popen(["salloc", "--gres=gpu:1", "-w", "node1", "sh", "-c", "echo $SLURM_JOB_ID; read _"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True,
                          **cluster.as_user()) as salloc:
        yield cluster.as_user({"SLURM_JOB_ID": salloc.stdout.readline().strip()})


def test_time_of_a_step_that_imports_torch(allocation):
    taken = medians({name: command(*step, **allocation) for name, step in STEPS.items()})
    assert at_most("--torch-env / module load, for an inner srun that imports torch",
                   taken["--torch-env=cu121"] / taken["module load"], 1.05)


def test_file_system_calls_of_a_node(cluster, allocation):
    """Counts the calls that name a path outside /proc, /sys and /dev: any of them may go to a file server."""
    slurmd = (paths.LOGS.parent / "slurm/node1.pid").read_text().strip()
    trace = cluster.work / "trace"

    def calls(*step):
        with subprocess.Popen(["strace", "-f", "-e", "trace=%file", "-o", trace, "-p", slurmd], text=True,
                              stderr=subprocess.PIPE) as tracer:
            assert "attached" in tracer.stderr.readline()
            command(*step, **allocation)()
            tracer.terminate()
            tracer.communicate()
        named = [line.split('"')[1] for line in trace.read_text(errors="replace").splitlines() if '"' in line]
        return sum(1 for path in named if path and not path.startswith(("/proc", "/sys", "/dev", "/nodes")))

    slurm = calls("srun", "true")
    modules = calls("srun", "bash", "-c", f"{BY_HAND} && exec true") - slurm
    by_hand = calls(*STEPS["module load"]) - slurm
    ours = calls(*STEPS["--torch-env=cu121"]) - slurm
    torch = by_hand - modules
    print(f"\n  calls a node: import torch {torch}, module load {modules}, the whole prologue {ours - torch}")
    assert at_most("calls of the step with --torch-env / with module load", ours / by_hand, 1.25)
