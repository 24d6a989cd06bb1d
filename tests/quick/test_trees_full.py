"""Every tree of support/site_trees.py in miniature under each Lmod, and modulefiles that never end."""

import os
from pathlib import Path

import pytest

from support import assets, paths
from support.files import write
from support.site_trees import TREES, assert_right_modules
from support.sites import cuda, imported_with, library, nccl
from support.small_site import CUDART, NCCL, SITE_BUILT

LMOD_9 = os.environ.get("TORCH_ENV_LMOD_9")


@pytest.fixture
def site(small_site, lmod):
    if lmod == "9" and not LMOD_9:
        pytest.skip("neither Debian nor conda-forge has Lmod 9: name an installed one in TORCH_ENV_LMOD_9")
    homes = {"system": lambda: paths.LMOD.parents[1], "8.7": lambda: assets.get("newer-lmod") / "lmod",
             "9": lambda: Path(LMOD_9)}
    small_site.use_lmod(homes[lmod]())
    return small_site


def assert_served(site, tree, cached=False):
    answer = TREES[tree](site)
    if cached:
        site.host.env.update(site.spider_cache())
    site.torch(*SITE_BUILT)
    site.by_hand(answer.everything, answer.then)
    assert_right_modules(site.run(), site.host, site, answer, self_contained=False)


@pytest.mark.parametrize("lmod", ["system", "8.7", "9"])
@pytest.mark.parametrize("tree", TREES)
def test_a_tree(site, tree):
    assert_served(site, tree)


@pytest.mark.parametrize("lmod", ["system"])
@pytest.mark.parametrize("tree", TREES)
def test_a_tree_with_a_spider_cache(site, tree):
    assert_served(site, tree, cached=True)


FORBIDDING = {
    "modulerc.lua": ("modulefiles/{package}/.modulerc.lua", 'forbid{{name = "{name}"}}\n'),
    "modulerc": ("modulefiles/{package}/.modulerc", "#%Module\nmodule-forbid {name}\n"),
    "MODULERCFILE": ("rc.lua", 'forbid{{name = "{name}"}}\n'),
    "hidden for good": ("modulefiles/.modulerc.lua", 'hide{{name = "{name}", kind = "hard"}}\n'),
}


@pytest.mark.parametrize("lmod", ["8.7", "9"])
@pytest.mark.parametrize("how", FORBIDDING)
def test_a_forbidden_version(host, site, how):
    site.module("cuda/12.1.0", cuda("12.1.0"))
    site.module("cuda/12.1.1", cuda("12.1.1"))
    file, text = (part.format(package="cuda", name="cuda/12.1.1") for part in FORBIDDING[how])
    write(site.root / file, text)
    if how == "MODULERCFILE":
        host.env["MODULERCFILE"] = str(site.root / file)
    assert host.shell("module load cuda/12.1.1").code != 0
    site.torch(CUDART)
    site.assert_gets("cuda/12.1.0")


@pytest.mark.parametrize("lmod", ["9"])
@pytest.mark.parametrize("needs", [[CUDART], [CUDART, NCCL]], ids=["toolkit", "more"])
def test_a_library_path_that_breaks_lua(host, site, needs):
    """Lmod 9's `module` keeps LD_LIBRARY_PATH from its interpreter, and still extends it."""
    site.module("cuda/12.1.1", cuda("12.1.1"))
    site.module("nccl/2.20.5", nccl())
    site.torch(*needs, "libmine.so")
    library("libmine.so").install(host.work)
    library("libreadline.so.8", needs=["libtinfow.so.5"]).install(host.work)  # of another distribution
    host.env["LD_LIBRARY_PATH"] += f":{host.work}/lib"
    assert host.shell('"$LMOD_CMD" --version').code != 0
    site.assert_gets("cuda/12.1.1 nccl/2.20.5" if NCCL in needs else "cuda/12.1.1")


@pytest.mark.parametrize("lmod", ["system"])
@pytest.mark.parametrize("syntax, name, rival", [
    ("lua", "nccl/2.20.5", True), ("tcl", "nccl/2.20.5", True), ("tcl", "abaqus/2024", True),
    ("tcl", "nccl/2.20.5", False)])
def test_a_modulefile_that_loops(site, syntax, name, rival):
    """It is passed over or named, well within the plugin's deadline of 180 seconds."""
    site.module("cuda/12.1.1", cuda("12.1.1"))
    sound = site.module("nccl/2.18.3", nccl("2.18.3"))
    site.syntax = syntax
    looping = site.module(name, nccl() if "nccl" in name else library("libother.so"),
                          body="while true do end" if syntax == "lua" else "while 1 { after 100 }")
    site.torch(CUDART, NCCL)
    right = site.by_hand("cuda/12.1.1 nccl/2.18.3")
    if not rival:
        sound.file.unlink()
    job = site.run(timeout=100)
    if rival:
        assert imported_with(job) == right, job
    else:
        assert job.code in (70, 78) and str(looping.file) in job.stderr, job
