"""The real imports before the queue, and fixes that the tool which owns the environment really applies."""

import pytest

from real.setups import ecosystem
from support import facts
from support.environments import create_venv, site_packages
from support.files import write
from support.libraries import shared_library
from support.manual import check
from support.runners import hand_over, make_project, succeed
from support.scoreboard import Setup
from support.submission import assert_silent, offer
from support.tiny_torch import LOAD_CORE, SUFFIX, install, tiny_torch
from support.wheels import wheel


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


def test_a_torchaudio_that_names_no_torch_and_is_for_another_cuda(cluster):
    create_venv(cluster.work / "env")
    site, python = site_packages(cluster.work / "env"), cluster.work / "env/bin/python"
    tiny_torch(site, "2.10.0", cuda="12.8")
    audio = install(site, "torchaudio", "2.11.0", {"torchaudio/__init__.py": f"import torch\n{LOAD_CORE}",
                                                   f"torchaudio/_C{SUFFIX}": ""})
    shared_library(audio, f"_C{SUFFIX}", needs=["libc10.so", "libcudart.so.13"])
    for version in ("2.10.0", "2.11.0"):
        wheel(cluster.work / "wheels", "torchaudio", version)
    cluster.env.update(PIP_NO_INDEX="1", PIP_FIND_LINKS=str(cluster.work / "wheels"), PIP_YES="1")
    hand_over(cluster)
    succeed(cluster, "bash", "-c", check(cluster, "--", python, "-c", "import torchaudio").fix)
    assert succeed(cluster, python, "-c", "import torchaudio.version as v; print(v.__version__)") == "2.10.0"
