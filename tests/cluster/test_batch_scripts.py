"""A sample of the job scripts, with really running each as the truth. The full set has all, both ways."""

import pytest

from support import script_trial
from support.job_scripts import SCRIPTS, SURVIVORS

SAMPLE = [("purge, load, venv", False), ("setup file and $CMD", False), ("banner and tidying", True),
          ("Red Hat's bashrc", False), ("installs", True), ("a module's function", True)]


@pytest.mark.parametrize("name, sound", SAMPLE)
def test_the_verdict_is_what_really_happens(cluster, modules, asset, name, sound):
    script_trial.compare(cluster, modules, SCRIPTS[name], sound, asset)


def test_a_job_that_survives_a_failing_command_is_not_refused(cluster, modules):
    script_trial.set_up(cluster, modules)
    for name, text in SURVIVORS.items():
        job = cluster.sbatch(text, *script_trial.OPTIONS)
        assert job.code == 0 and script_trial.WORKED in job.stdout, f"{name}: {job}"


def test_nothing_in_the_script_is_run(cluster, modules):
    script_trial.set_up(cluster, modules)
    cluster.write("setup.sh", "touch sourced\nX=$(touch substituted)\n")
    cluster.write("job.sh",
                  "#!/bin/bash\nsource setup.sh\necho hi > written\nmkdir made\nlacks/bin/python train.py\n")
    before = set(cluster.work.iterdir())
    cluster.assert_not_submitted(script_trial.at_submission(cluster), "line 5 of the job script")
    assert set(cluster.work.iterdir()) == before
