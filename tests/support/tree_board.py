"""Meets a module tree of real libraries with a real torch. The truth is whether `import torch` then works."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Sequence

import pytest

from . import assets, paths
from .cluster import Cluster
from .environments import activated
from .site_trees import TREES, Answer, assert_right_modules
from .sites import SCRIPT, Site, by_hand, imported_with

TORCHES = {"pip": "pypi-cu121", "conda": "conda-cu121", "site-built": "bare-torch"}


def real_site(cluster: Cluster, tree: str, torch: str = "site-built") -> tuple[Site, Answer]:
    """Also activates that torch, and writes x.py."""
    # Hard links need the cache's file system, and a tree in the user's folder would count as their own.
    root = Path(tempfile.mkdtemp(prefix="site-", dir=paths.SCRATCH.resolve()))
    root.chmod(0o755)
    site = Site(root, real=assets.get("site-libraries"))
    answer = TREES[tree](site)
    cluster.modulepath(site.modulepath)
    cluster.env.update(activated(assets.get(TORCHES[torch])))
    cluster.write("x.py", SCRIPT)
    return site, answer


@dataclass
class Score:
    tried: list[str] = field(default_factory=list)
    imported: list[str] = field(default_factory=list)
    right: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        return [f"{torch}: imported on {self.imported.count(torch)} of {self.tried.count(torch)} trees, "
                f"with the right modules and line on {self.right.count(torch)}"
                for torch in TORCHES if torch in self.tried]


score = Score()


def meetings_of(pairs: Sequence[tuple[str, str]]) -> Callable[..., None]:
    @pytest.mark.parametrize("tree, torch", pairs)
    def test(cluster: Cluster, tree: str, torch: str) -> None:
        site, answer = real_site(cluster, tree, torch)
        self_contained = torch != "site-built"
        if not self_contained:
            by_hand(cluster, site, answer.everything, answer.then)
        job = cluster.shell(f"{site.login}\nsrun --torch-env=cu121 --gres=gpu:1 python x.py")
        score.tried.append(torch)
        imported_with(job)
        score.imported.append(torch)
        assert_right_modules(job, cluster, site, answer, self_contained)
        score.right.append(torch)
    return test
