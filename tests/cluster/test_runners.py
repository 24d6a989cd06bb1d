"""The torch behind the real `uv run`, `pixi run`, `conda run`, `micromamba run` and `poetry run`."""

import shutil

import pytest

from support import facts, tripwires
from support.manual import CU121, GPU
from support.runners import PYPROJECT, break_torch, looked_at, make_project, older_toolkit, succeed
from support.submission import assert_told, offer
from support.tiny_torch import install


@pytest.mark.parametrize("tool", ["uv", "pixi", "conda", "micromamba", "poetry"])
def test_the_torch_behind_a_tool_gets_its_own_libraries_and_a_verdict(cluster, modules, tool):
    older_toolkit(modules)
    project = make_project(cluster, tool)
    job = cluster.srun(CU121, GPU, *project.run, "python", "x.py")
    assert job.code == 0 and job.stdout.strip() == str(project.prefix), job

    break_torch(project.site)
    for name in ("sitecustomize.py", "own.pth"):
        (project.site / name).write_text("import os; " + tripwires.PYTHON.replace("__file__", repr(name)))
    found = looked_at(cluster, *project.run, "python", "x.py")
    assert found.serious == {"library.symbol"} and "python" not in found.gaps, found.job


def test_a_module_that_is_loaded_by_hand_does_break_that_torch(cluster, modules):
    older_toolkit(modules)
    make_project(cluster, "uv")
    assert "undefined symbol: newer" in cluster.shell("module load cuda; uv run python x.py").stderr


def test_a_self_contained_torch_needs_no_module_and_a_broken_one_is_refused(cluster):
    project = make_project(cluster, "uv")
    for job in (cluster.srun(CU121, GPU, "uv", "run", "x.py"),
                cluster.sbatch("uv sync --inexact\nsrun uv run python x.py", CU121, GPU)):
        assert job.code == 0 and job.stdout.strip() == str(project.prefix), job
    break_torch(project.site)
    with tripwires.armed(cluster):
        cluster.assert_refused(cluster.srun(CU121, GPU, "uv", "run", "x.py"), "library.missing")
    cluster.assert_refused(cluster.sbatch("set -e\nuv run python x.py", CU121, GPU), "library.missing")


def test_a_launcher_behind_a_tool_is_bound_as_a_launcher(cluster):
    project = make_project(cluster, "uv")
    cluster.write(str(project.prefix / "bin/torchrun"),
                  f"#!{project.prefix}/bin/python\nimport os\n"
                  "print(os.getenv('OMP_NUM_THREADS'), os.getenv('PET_NPROC_PER_NODE'), os.getenv('RANK'))\n",
                  0o755)
    line = ("torchrun", "--nproc-per-node=2", "x.py")
    for start in (("srun", CU121, "--torch-dist", "-c2", "--gres=gpu:2"),
                  ("torch-env", "run", "--env=cu121", "--skip=device,driver", "--")):
        plain = succeed(cluster, *start, project.prefix / "bin/torchrun", *line[1:])
        assert succeed(cluster, *start, "uv", "run", *line) == plain
        assert not plain.startswith("2 ")


@pytest.mark.parametrize("tool, manifest, relock, as_it_is", [
    ("uv", "pyproject.toml", "lock", "--no-sync"), ("pixi", "pixi.toml", "lock", "--as-is")])
def test_an_environment_that_is_out_of_date_is_not_checked(cluster, tool, manifest, relock, as_it_is):
    break_torch(make_project(cluster, tool).site)
    file = cluster.work / manifest
    file.write_text(file.read_text().replace("==1.0", "==2.0"))
    assert looked_at(cluster, tool, "run", "--frozen", "python", "x.py").serious == {"library.missing"}
    for _ in ("the lock is stale", "only the environment is"):
        found = looked_at(cluster, tool, "run", "python", "x.py")
        assert not found.serious and "may first change" in found.not_checked, found.job
        succeed(cluster, tool, relock)
    assert looked_at(cluster, tool, "run", as_it_is, "python", "x.py").serious == {"library.missing"}


def test_sbatch_says_so_when_only_the_trial_of_imports_meets_a_stale_environment(cluster, modules):
    modules.standard()
    install(make_project(cluster, "uv").site, "tool", "1.0", {"tool/__init__.py": "import absent_package\n"})
    cluster.write("x.py", "import tool\n")
    facts.collect(cluster)
    cluster.assert_not_submitted(offer(cluster, wrap="uv run python x.py"), "package.import")
    cluster.write("pyproject.toml", PYPROJECT.replace("==1.0", "==2.0"))
    assert_told(offer(cluster, wrap="uv run python x.py"), "python", "may first change")


def test_a_sync_with_nothing_to_do_leaves_the_script_to_be_judged(cluster, modules):
    def after(line):
        return looked_at(cluster, "bash", "-c", f"{line}\n.venv/bin/python x.py").serious

    modules.standard()
    site = make_project(cluster, "uv").site
    break_torch(site)
    assert after("uv sync --inexact --frozen") == {"library.missing"}
    assert not after("uv sync --inexact --reinstall")
    assert not after("echo >>member/pyproject.toml; uv sync --inexact")
    assert not after("python3 -c 'open(\"pyproject.toml\", \"a\")'; uv sync --inexact")
    assert not after("uv sync")  # which would remove the packages that the lock lacks
    for metadata in site.glob("t*.dist-info"):
        shutil.rmtree(metadata)
    assert after("uv sync")
    cluster.write("pyproject.toml", PYPROJECT.replace("==1.0", "==2.0"))
    assert not after("uv sync")


def test_asking_uv_runs_no_build_backend(cluster):
    break_torch(make_project(cluster, "uv").site)
    cluster.write("backend.py", tripwires.PYTHON)
    cluster.write("pyproject.toml",
                  PYPROJECT.replace('dependencies = ["dep==1.0"]', 'dynamic = ["dependencies"]')
                  + '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n')
    found = looked_at(cluster, "uv", "run", "x.py")
    assert not found.serious and "python" in found.gaps, found.job
    cluster.run("uv", "sync", "--check", "--no-build")
    assert tripwires.LOG.exists()
