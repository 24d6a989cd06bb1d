"""Every job script, sound and doomed, judged at submission and at its start, and then really run."""

import pytest

from support import script_trial
from support.job_scripts import SCRIPTS


@pytest.mark.parametrize("sound", [True, False], ids=["sound", "doomed"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_the_verdict_is_what_really_happens(cluster, modules, asset, name, sound):
    script_trial.compare(cluster, modules, SCRIPTS[name], sound, asset)
