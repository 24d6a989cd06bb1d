"""A damaged module tree gives the right choice from what remains, or a message that names the file."""

import os

import pytest

from support.sites import cuda, imported_with, nccl
from support.small_site import CUDART, NCCL

RIGHT = "cuda/12.1.1 nccl/2.18.3"
FAULTS = {
    "error": ("lua", 'LmodError("being installed")'),
    "syntax": ("lua", 'prepend_path("PATH", '),
    "missing dependency": ("lua", 'depends_on("ucx/1.14")'),
    "exit": ("lua", "os.exit(3)"),
    "tcl error": ("tcl", "error {being installed}"),
    "prompt": ("tcl", 'puts stderr "Accept the licence?"\nif {[gets stdin] ne "yes"} { error declined }'),
    "loads itself": ("lua", "load(myModuleFullName())"),
}


@pytest.fixture
def site(small_site):
    small_site.module("cuda/12.1.1", cuda("12.1.1"))
    small_site.module("nccl/2.18.3", nccl("2.18.3"))
    small_site.torch(CUDART, NCCL)
    return small_site


def damaged(site, name, fault):
    site.syntax, body = FAULTS[fault]
    return site.module(name, nccl(), body=body)


def assert_right(site):
    right = site.by_hand(RIGHT)
    assert imported_with(site.run()) == right


@pytest.mark.parametrize("fault", FAULTS)
def test_a_damaged_rival_is_passed_over(site, fault):
    damaged(site, "nccl/2.20.5", fault)
    assert_right(site)


@pytest.mark.parametrize("fault", ["syntax", "exit"])
def test_a_damaged_module_of_no_concern_does_no_harm(site, fault):
    site.syntax, body = FAULTS[fault]
    site.module("abaqus/2024", body=body)
    assert_right(site)


@pytest.mark.parametrize("fault", ["error", "prompt"])
def test_a_damaged_module_that_has_no_rival_is_named(site, fault):
    (site.modulepath / "nccl/2.18.3.lua").unlink()
    file = damaged(site, "nccl/2.20.5", fault).file
    job = site.run()
    assert job.code in (70, 78) and str(file) in job.stderr, job


def test_a_prompt_does_not_eat_the_jobs_input(host, site):
    damaged(site, "nccl/2.20.5", "prompt")
    site.by_hand(RIGHT)
    host.write("x.py", "import torch\nprint(input())\n")
    job = site.run(input="the job's own\n")
    assert job.stdout == "the job's own\n", job


def test_a_sound_cache(host, site):
    host.env.update(site.spider_cache())
    site.assert_gets(RIGHT)


def test_a_cache_that_lists_a_module_since_removed(host, site):
    removed = site.module("nccl/2.20.5", nccl())
    host.env.update(site.spider_cache())
    removed.file.unlink()
    assert_right(site)


def test_a_cache_that_lacks_a_module_since_added(host, site):
    (site.modulepath / "nccl/2.18.3.lua").unlink()
    host.env.update(site.spider_cache())
    site.module("nccl/2.18.3")
    assert_right(site)


def test_a_cache_that_has_a_modules_former_folder(host, site):
    module = site.module("nccl/2.18.3")
    host.env.update(site.spider_cache())
    moved = module.prefix.rename(site.root / "moved")
    module.file.write_text(module.file.read_text().replace(str(module.prefix), str(moved)))
    assert_right(site)


@pytest.mark.parametrize("share", [0, 0.5], ids=["empty", "half"])
def test_a_truncated_cache(host, site, share):
    right = site.by_hand(RIGHT)
    host.env.update(site.spider_cache())
    cache = site.root / "cache/spiderT.lua"
    os.truncate(cache, int(cache.stat().st_size * share))
    job = site.run()
    assert (job.code in (70, 78) and str(cache) in job.stderr) or imported_with(job) == right, job


@pytest.mark.parametrize("kind", ["missing", "unreadable", "a file", "a loop of links"])
def test_a_useless_entry_of_modulepath(host, site, kind):
    entry = site.root / "other"
    if kind == "unreadable":
        entry.mkdir(mode=0)
    elif kind == "a file":
        entry.touch()
    elif kind == "a loop of links":
        entry.symlink_to(entry)
    host.env["MODULEPATH"] = f"{entry}:{site.modulepath}"
    assert_right(site)
