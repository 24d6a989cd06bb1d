"""The real imports before the queue, and fixes that the tool which owns the environment really applies."""

import re

import pytest

from real.setups import ecosystem
from support import facts, launches, really
from support.environments import create_venv, site_packages
from support.files import write
from support.libraries import shared_library
from support.manual import check
from support.runners import hand_over, make_project, succeed
from support.scoreboard import Setup
from support.submission import assert_silent, offer
from support.tiny_torch import LOAD_CORE, SUFFIX, install, tiny_torch
from support.wheels import index, wheel


@pytest.fixture
def setup(cluster, modules, asset):
    return Setup(cluster, modules, asset)


def offered(cluster):
    return offer(cluster, "--torch-env=cpu", wrap="python train.py")


def test_sbatch_refuses_and_a_step_does_not_try(setup, cluster):
    ecosystem.transformers(setup, "0.15.2")
    facts.collect(cluster, ecosystem.PATIENT)
    cluster.assert_not_submitted(offered(cluster), "tokenizers 0.15.2")
    facts.site(cluster, "import_seconds = false")
    assert_silent(offered(cluster))
    cluster.site("")
    job = cluster.sbatch("python train.py", "--torch-env=cpu")
    assert job.code == 1 and "package.import" not in job.stdout + job.stderr, job


def without(soname):
    def change(kind, system):
        del system["libraries"][system["cache"].pop(soname)]
    return change


@pytest.mark.parametrize("is_needed", [True, False])
def test_a_library_that_only_the_submit_host_has(setup, cluster, is_needed):
    site = ecosystem.with_packages(setup, "import viewer\n")
    code = "import viewer.deep" if is_needed else "try:\n import viewer.deep\nexcept OSError:\n pass\n"
    package = install(site, "viewer", "1.0", {"viewer/__init__.py": code, f"viewer/deep/_C{SUFFIX}": "",
                                              "viewer/deep/__init__.py": LOAD_CORE})
    shared_library(package / "deep", f"_C{SUFFIX}", needs=["libmunge.so.2"])
    facts.collect(cluster)
    assert_silent(offered(cluster))
    facts.edit(without("libmunge.so.2"))
    if is_needed:
        cluster.assert_not_submitted(offered(cluster), "viewer needs libmunge.so.2")
    else:
        assert_silent(offered(cluster))


def test_opencv_on_nodes_without_libgl(setup, cluster):
    ecosystem.opencv(setup)
    if setup.really_run().code != 0:
        pytest.skip("this machine has no libGL either")
    facts.collect(cluster)
    with_libgl = facts.kinds()["node1"]
    assert_silent(offered(cluster))
    facts.edit(without("libGL.so.1"))
    cluster.assert_not_submitted(offered(cluster), "opencv-python-headless==4.10.0.84")
    for node in facts.kinds():
        facts.assign(node, with_libgl)
    with setup.undo:
        setup.hide_library("libGL.so.1")
        assert_silent(offered(cluster), "package.import")


@pytest.mark.parametrize("tool", ["uv", "pixi"])
def test_a_fix_survives_the_tools_next_run(cluster, tool):
    project = make_project(cluster, tool)
    if tool == "pixi":  # its package is empty
        install(project.site, "dep", "1.0")
        write(project.site / "dep-1.0.dist-info/INSTALLER", "conda\n")
    install(project.site, "front", "1.0", {"front/__init__.py": "raise ImportError('dep is too old')"},
            ["dep>=2"])
    cluster.write("x.py", "import front\n")
    hand_over(cluster)
    fix = check(cluster, "--", *project.run, "python", "x.py").fix
    assert fix.startswith(f"{tool} add")
    succeed(cluster, "bash", "-c", fix)
    succeed(cluster, *project.run, "python", "-V")
    assert "dep-2.0" in (cluster.work / f"{tool}.lock").read_text()


def test_a_torchaudio_that_names_no_torch_and_is_for_another_cuda(setup, cluster, asset):
    setup.copy("pypi-cu121")
    setup.offer_wheels()
    setup.env["PIP_FIND_LINKS"] += f" {asset('torchaudios')}"
    setup.script("import torch, torchaudio\n")
    succeed(cluster, "python", "-m", "pip", "install", "--no-deps", "torchaudio")
    assert setup.really_run().code != 0
    job, findings = setup.check()
    assert job.code == 78 and "torchaudio" in findings[0]["summary"], job
    mended = setup.really_run(after=findings[0]["fixes"][0]["command"])
    assert mended.code == 0, mended


@pytest.mark.parametrize("version, cuda", [("2.5.1+cpu", None), ("2.5.1", "12.4")])
def test_the_fix_for_a_rocm_profile_brings_another_wheel(cluster, version, cuda):
    """A folder stands in for PyTorch's index."""
    create_venv(cluster.work / "env")
    python = cluster.work / "env/bin/python"
    tiny_torch(site_packages(cluster.work / "env"), version, cuda=cuda)
    wheel(cluster.work / "rocm6.2", "torch", "2.5.1+rocm6.2")
    index(cluster.work / "rocm6.2")
    hand_over(cluster)
    cluster.site('profiles = { ["rocm6.2"] = { modules = {} } }')
    fix = check(cluster, "--env=rocm6.2", "--", python, "-c", "import torch").fix
    succeed(cluster, "bash", "-c", re.sub(r"https://\S+/whl/(\S+)", rf"file://{cluster.work}/\1/simple", fix))
    assert succeed(cluster, python, "-c", "import torch; print(torch.origin)") == "rocm6.2"


def test_sbatch_judges_lightning_in_a_job_with_no_name(cluster):
    really.set_up(cluster)
    facts.collect(cluster, "import_seconds = false")
    cluster.write("train.py", launches.lightning("devices=2"))
    cluster.assert_not_submitted(offer(cluster, "--torch-env=cpu", "--ntasks-per-node=1",
                                       wrap="srun python train.py"), "dist.lightning")
