"""More forms of the tools' command lines, and of environments that they would change."""

import pytest

from support import facts, paths, tripwires
from support.environments import bare_venv, site_packages
from support.manual import CU121, GPU
from support.runners import (PYPROJECT, break_torch, describe_project, hand_over, looked_at, make_project,
                             self_contained_torch, succeed)


@pytest.mark.parametrize("tool", ["uv", "pixi", "poetry"])
def test_an_environment_that_is_yet_to_be_made_is_not_checked(cluster, tool):
    describe_project(cluster, tool)
    found = looked_at(cluster, tool, "run", "python", "x.py")
    assert not found.serious and "would first create" in found.not_checked, found.job


def test_a_job_whose_sync_brings_what_it_lacks_runs(cluster):
    make_project(cluster, "uv")
    succeed(cluster, "uv", "pip", "uninstall", "dep")
    cluster.write("x.py", "import torch, dep\nprint('ran')\n")
    job = cluster.sbatch("set -e\nuv run python -V\n.venv/bin/python x.py", CU121, GPU)
    assert job.code == 0 and job.stdout.endswith("ran\n"), job
    succeed(cluster, "uv", "pip", "uninstall", "dep")
    assert cluster.srun(CU121, GPU, "uv", "run", "x.py").stdout == "ran\n"


def test_uv_lines(cluster):
    break_torch(make_project(cluster, "uv").site)
    cluster.write("inline.py", "# /// script\n# dependencies = []\n# ///\nimport torch\n")
    cluster.write("member/pyproject.toml", '[project]\nname = "member"\nversion = "1"\n')
    cluster.write("pyproject.toml", PYPROJECT + '[tool.uv.workspace]\nmembers = ["member"]\n')
    hand_over(cluster)
    succeed(cluster, "uv", "sync", "--inexact")
    for line in ("run --no-dev -- python x.py", "--directory member run ../x.py", "-q run -p3 --locked -m x",
                 f"run --project={cluster.work} env A=b python x.py", "run --no-project x.py"):
        assert looked_at(cluster, "uv", *line.split()).serious == {"library.missing"}, line
    for line in ("run --with torch x.py", "run --isolated x.py", "run inline.py", "run --python 3.7 x.py",
                 "run --a-new-option value python x.py", "run --upgrade x.py"):
        found = looked_at(cluster, "uv", *line.split())
        assert not found.serious and "python" in found.gaps and "value" not in found.not_checked, found.job


def test_pixi_tasks_and_environments(cluster):
    project = make_project(cluster, "pixi")
    assert not looked_at(cluster, "pixi", "run", "train").gaps & {"python"}
    break_torch(project.site)
    for line in (["train"], ["python x.py"], ["-m", "pixi.toml", "-e", "default", "train"]):
        assert looked_at(cluster, "pixi", "run", *line).serious == {"library.missing"}, line
    for line in (["elsewhere"], ["-e", "other", "python", "x.py"]):
        found = looked_at(cluster, "pixi", "run", *line)
        assert f"create {cluster.work}/.pixi/envs/other" in found.not_checked, found.job
    assert not looked_at(cluster, "pixi", "run", "make && python x.py").serious


def test_an_activation_script_that_may_mend_the_job_is_not_run_and_leaves_it_unchecked(cluster):
    project = make_project(cluster, "micromamba")
    (project.site / "nvidia/all/lib").rename(project.prefix / "extra")
    assert looked_at(cluster, *project.run, "python", "x.py").serious == {"library.missing"}
    cluster.write(str(project.prefix / "etc/conda/activate.d/own.sh"),
                  f"touch {tripwires.LOG}\nexport LD_LIBRARY_PATH=$CONDA_PREFIX/extra\n")
    found = looked_at(cluster, *project.run, "python", "x.py")
    assert not found.serious and "own.sh" in found.not_checked, found.job
    assert cluster.srun(CU121, GPU, *project.run, "python", "x.py").code == 0


@pytest.mark.parametrize("tool", ["conda", "mamba"])
def test_conda_run_as_a_line_of_a_script(cluster, asset, tool):
    project = make_project(cluster, tool)
    break_torch(project.site)
    line = " ".join(project.run)
    if tool == "conda":  # as a shell function, with no program on PATH
        (paths.HOME / "bin/conda").unlink()
        line = f"source {asset('miniforge')}/etc/profile.d/conda.sh\n{line}"
    script = cluster.write("job.sh", f"#!/bin/bash\nset -e\n{line} python x.py\n", 0o755)
    assert looked_at(cluster, script).serious == {"library.missing"}


def test_poetry_takes_the_projects_own_venv_or_the_active_one(cluster):
    describe_project(cluster, "poetry")
    for name in (".venv", "active"):
        self_contained_torch(bare_venv(cluster.work / name))
    break_torch(site_packages(cluster.work / ".venv"))
    line = ("poetry", "run", "python", "x.py")
    assert looked_at(cluster, *line).serious == {"library.missing"}
    assert "libnvJitLink" in cluster.run(*line).stderr
    cluster.env["VIRTUAL_ENV"] = str(cluster.work / "active")
    found = looked_at(cluster, *line)
    assert not found.serious and "python" not in found.gaps, found.job
    assert succeed(cluster, *line) == cluster.env["VIRTUAL_ENV"]


@pytest.mark.parametrize("tool", ["uv", "pixi"])
def test_only_a_faulty_job_pays_for_the_question_and_it_uses_no_network(cluster, tool):
    project = make_project(cluster, tool)

    def traced():
        cluster.run("strace", "--follow-forks", "--trace=execve,socket", "--output=trace", "torch-env", "run",
                    "--env=cu121", "--skip=device,driver", "--", tool, "run", "python", "x.py")
        return (cluster.work / "trace").read_text()

    assert f'["{tool}", "run"' in (healthy := traced())
    break_torch(project.site)
    assert f'["{paths.HOME}/bin/{tool}"' in (faulty := traced()) and "AF_INET" not in faulty
    assert f'["{paths.HOME}/bin/{tool}"' not in healthy


def test_a_moved_pixi_workspace_is_not_checked(cluster):
    break_torch(make_project(cluster, "pixi").site)
    (cluster.work / "new").mkdir()
    for name in ("pixi.toml", "pixi.lock", ".pixi"):
        (cluster.work / name).rename(cluster.work / "new" / name)
    found = looked_at(cluster, "pixi", "run", "-m", "new", "python", "x.py")
    assert not found.serious and "pixi_env_prefix" in found.not_checked, found.job


def test_before_the_queue(cluster):
    make_project(cluster, "uv")
    facts.collect(cluster)
    cluster.write("x.py", "import torch, absent\n")
    with tripwires.armed(cluster):
        for option, line in ((CU121, "uv run x.py"), ("--torch-env=./.venv", "python x.py")):
            cluster.assert_not_submitted(cluster.srun(option, GPU, *line.split()), "script.import")
            job = cluster.submit("sbatch", option, GPU, f"--wrap=set -e; srun {line}")
            cluster.assert_not_submitted(job, "script.import")
    cluster.write("pyproject.toml", PYPROJECT.replace("==1.0", "==2.0"))
    job = cluster.run("sbatch", "--test-only", CU121, GPU, "--wrap=set -e; uv run x.py")
    assert job.code == 0 and "not checked" in job.stderr and "error[" not in job.stderr, job
