"""The scripts of test_scripts.py at the edges of the supported Pythons."""

import pytest

from support.scripts import SCRIPTS, judge


@pytest.mark.parametrize("release", ["3.6", "3.9", "3.14"])
@pytest.mark.parametrize("name", SCRIPTS)
def test_verdict_matches_the_run(cluster, asset, name, release):
    judge(cluster, asset("more-pythons") / release / "bin/python", SCRIPTS[name])


def test_python_2_is_named_and_runs(cluster, asset):
    cluster.write("stage.py", "print 'staging'\n")
    check = cluster.torch_env("check", "--", asset("more-pythons") / "2.7/bin/python", "stage.py")
    assert check.code == 0
    assert "warning[python.too-old]" in check.stderr and "Python 2.7" in check.stderr
