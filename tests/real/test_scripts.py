"""The verdict on a script equals what running it does, under an old and a new Python."""

import pytest

from support.scripts import SCRIPTS, judge


@pytest.mark.parametrize("release", ["3.8", "3.13"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_verdict_matches_the_run(cluster, asset, name, release):
    judge(cluster, asset("pythons") / release / "bin/python", SCRIPTS[name])
