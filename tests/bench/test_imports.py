"""What really importing a job's packages adds to `torch-env check`, the first time and afterwards."""

import shutil

from real.setups import ecosystem
from support import paths
from support.bench import at_most, command, medians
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
