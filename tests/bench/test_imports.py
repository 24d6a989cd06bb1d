"""What really importing a job's packages adds to `torch-env check`, the first time and afterwards."""

import os
import shutil

from real.setups import ecosystem
from support import paths
from support.bench import at_most, command, medians
from support.environments import activated
from support.scoreboard import Setup


def test_imports(cluster, modules, asset):
    setup = Setup(cluster, modules, asset)
    ecosystem.transformers(setup, "0.19.1")
    setup.script("import torch\nfrom transformers import AutoTokenizer, BertModel\n")
    cluster.site("import_seconds = 600")
    user = cluster.as_user()
    check = command(paths.TORCH_ENV, "check", "--", "python", "train.py", **user)
    assert "package.import" not in setup.check()[0].stdout

    def first():
        shutil.rmtree(f"/tmp/torch-env-passes-{paths.UID}")
        check()

    cold = medians({"a first check": first, "the script": command("python", "train.py", **user)})
    warm = medians({"a remembered pass": check, "no trial": command(
        paths.TORCH_ENV, "check", "--skip=package.import", "--", "python", "train.py", **user)})
    added = (warm["a remembered pass"] - warm["no trial"]) * 1e3
    assert all([at_most("a first check / the script", cold["a first check"] / cold["the script"], 1.2),
                at_most("ms that a remembered pass adds", added, 20)])


def test_a_job_that_imports_only_torch(cluster, asset):
    """Beside the same check with no trial, and beside the program that TORCH_ENV_EARLIER names, if any."""
    cluster.env.update(activated(asset("pypi-cu121")))
    cluster.write("train.py", "import torch\nprint(torch.__version__)\n")

    def check(program, *options):
        return command(program, "check", *options, "--", "python", "train.py", **cluster.as_user())

    rivals = {"no trial": check(paths.TORCH_ENV, "--skip=package.import")}
    if earlier := os.environ.get("TORCH_ENV_EARLIER"):
        rivals["the earlier program"] = check(earlier)
    taken = medians({"the check": check(paths.TORCH_ENV), **rivals})
    assert all([at_most(f"the check / {name}", taken["the check"] / taken[name], 1.05) for name in rivals])
