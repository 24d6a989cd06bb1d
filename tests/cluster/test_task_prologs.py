"""Task prologs run after our last look. One that may mend a job spares it, and no other does."""

import pytest

from support import facts, paths, script_trial
from support.environments import site_packages
from support.files import write
from support.hardware import Machine
from support.nodes import PROFILES
from support.script_trial import OPTIONS, WORKED
from support.vendors import AscendDriver, two_npus

COMMAND = ("lacks/bin/python", "train.py")
HARMLESS = """#!/bin/bash
export PATH=/usr/bin:/bin
if [ "$SLURM_PROCID" = 0 ]; then echo "print Job $SLURM_JOB_ID on $(hostname)"; fi
echo "export TMPDIR=/tmp"
"""


@pytest.fixture
def mending(cluster, modules):
    """The text of a prolog that puts the missing package on the path."""
    script_trial.set_up(cluster, modules)
    return f'#!/bin/sh\necho "export PYTHONPATH={site_packages(cluster.work / "has")}"\n'


def test_the_sites_prolog(cluster, mending):
    prolog = write(paths.APPS / "task-prolog", f"{mending}echo ran >>{cluster.work}/runs\n", 0o755)
    cluster.slurm_conf(f"TaskProlog={prolog}")
    for job in (cluster.srun(*OPTIONS, *COMMAND), cluster.sbatch(" ".join(COMMAND), *OPTIONS)):
        assert job.code == 0 and WORKED in job.stdout and "may change PYTHONPATH" in job.stderr, job
    assert (cluster.work / "runs").read_text() == "ran\nran\n", "only Slurm may run it"

    write(prolog, HARMLESS, 0o755)
    cluster.assert_not_submitted(cluster.srun(*OPTIONS, *COMMAND), "script.import")
    cluster.site("")
    cluster.assert_refused(cluster.srun(*OPTIONS, *COMMAND), "script.import")


def test_a_prolog_that_the_nodes_may_have_another_of_is_left_to_them(cluster, mending):
    cluster.slurm_conf(f"TaskProlog={write(paths.APPS / 'task-prolog', HARMLESS, 0o755)}")
    shared = ", ".join(f'"{folder}"' for folder in (paths.MODULEFILES, "/home", paths.CACHE))
    cluster.site(f'node_facts = "{facts.FOLDER}", shared_folders = {{ {shared} }}')
    job = cluster.sbatch(" ".join(COMMAND), *OPTIONS)
    assert "cannot be told" in job.stderr, job
    cluster.assert_refused(job, "script.import")


def test_the_users_prolog(cluster, mending):
    prolog = cluster.write("prolog", mending, 0o755)
    step = f"srun {' '.join(COMMAND)}"
    for job in (cluster.srun(*OPTIONS, f"--task-prolog={prolog}", *COMMAND),
                cluster.srun(*OPTIONS, *COMMAND, env={"SLURM_TASK_PROLOG": prolog}),
                cluster.sbatch(step, *OPTIONS, env={"SLURM_TASK_PROLOG": prolog}),
                cluster.sbatch(f"export SLURM_TASK_PROLOG={prolog}\n{step}", *OPTIONS)):
        assert job.code == 0 and WORKED in job.stdout, job
    cluster.write("prolog", HARMLESS, 0o755)
    cluster.assert_refused(cluster.srun(*OPTIONS, f"--task-prolog={prolog}", *COMMAND), "script.import")


def test_a_prolog_that_chooses_the_devices(cluster):
    prolog = cluster.write("prolog", "#!/bin/sh\necho export ASCEND_RT_VISIBLE_DEVICES=0\n", 0o755)
    cluster.hardware(Machine([AscendDriver(), *two_npus()]))
    cluster.site(PROFILES)
    step = ("--torch-env=ascend", "--gres=npu:1", "--torch-skip=library,ascend")
    wrong = {"ASCEND_RT_VISIBLE_DEVICES": "7"}
    cluster.assert_refused(cluster.srun(*step, "true", env=wrong), "device.hidden")
    job = cluster.srun(*step, f"--task-prolog={prolog}", "printenv", *wrong, env=wrong)
    assert (job.code, job.stdout) == (0, "0\n"), job
