"""What the option adds to the start of a job, beside loading the same modules by hand."""

import pytest

from support import story
from support.bench import at_most, command, medians

MODULES = ["gcc/11.3.0", "cuda/12.1.1", "cudnn/8.9.7"]
PINNED = "modules = {" + ", ".join(f'"{name}"' for name in MODULES) + "}"
# The task's process has waited for the helper before its exec, so the helper counts among its children.
CHILDRENS_PEAK = "import resource; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"


@pytest.mark.parametrize("modulefiles", [3, 2000])
@pytest.mark.parametrize("profile, target", [("pinned", 1.5), ("unconfigured", 2.5)])
def test_start_of_a_job(cluster, modules, modulefiles, profile, target):
    modules.standard()
    modules.filler(modulefiles - len(MODULES))
    if profile == "pinned":
        cluster.site(f"profiles = {{ cu121 = {{ {PINNED} }} }}")
    loaded = cluster.srun("--gres=gpu:1", "--torch-env=cu121", "printenv", "LOADEDMODULES")
    assert set(MODULES) <= set(loaded.stdout.strip().split(":")), loaded

    def srun(*arguments):
        return command("srun", "--gres=gpu:1", *arguments, **cluster.as_user())

    taken = medians({
        "--torch-env=cu121": srun("--torch-env=cu121", "true"),
        "module load": srun("bash", "-c", f"module load {' '.join(MODULES)} && exec true"),
        "no modules": srun("true"),
    })
    assert at_most(f"--torch-env / module load, {profile} profile, {modulefiles} modulefiles",
                   taken["--torch-env=cu121"] / taken["module load"], target)


def test_memory_of_the_helper(cluster, modules, asset):
    story.set_up(cluster, asset("site-built"))
    modules.filler(2000)
    cluster.modulepath(asset("site-modules") / "modulefiles", modules.modulepath)
    cluster.write("peak.py", f"{CHILDRENS_PEAK}\nimport torch\n")

    assert float(cluster.srun("python", "-c", CHILDRENS_PEAK).stdout) == 0, "something else would be measured"
    job = cluster.srun("--torch-env=cu121", "python", "peak.py")
    assert job.code == 0, job
    assert float(job.stdout) > 1, "the helper was not measured"
    print()
    assert at_most("MB in the largest of the helper, Lmod and the Python probe, with real torch",
                   float(job.stdout), 64)
