"""Real pip and uv under a profile with a wheelhouse, beside an index whose newer torch is CPU-only."""

import json
import shlex
from pathlib import Path

import pytest

from support import facts, paths
from support.environments import activated, site_packages, variant
from support.files import call, write
from support.wheels import MANYLINUX, index, wheel

HOUSE = paths.APPS / "site wheels"
PYPI = paths.APPS / "pypi"


class Student:
    def __init__(self, cluster, asset):
        self.cluster = cluster
        self.venv = variant(asset("small-packages"), cluster.work / "env")
        call("find", self.venv, "-type", "d", "-exec", "chown", paths.USER, "{}", "+")
        cluster.env.update(activated(self.venv))
        for release in ("2.1.0", "2.2.0", "2.3.0", "2.3.0+cpu", "2.5.0"):
            wheel(PYPI, "torch", release, MANYLINUX)
        wheel(PYPI, "torchvision", "0.20.0", MANYLINUX, requires=["torch==2.5.0"])
        wheel(PYPI, "timm", "1.0", "py3-none-any", requires=["torch", "torchvision"])
        wheel(PYPI, "einops", "1.0", "py3-none-any", requires=["torch"])
        wheel(PYPI, "einops", "2.0", "py3-none-any", requires=["torch"])
        self.index = index(PYPI)
        Path("/etc/pip.conf").unlink(missing_ok=True)
        self.configure("")

    def configure(self, lines, newline="\n"):
        text = f"[global]\nindex-url = {self.index}\ndisable-pip-version-check = true\n{lines}"
        write(paths.HOME / ".config/pip/pip.conf", text.replace("\n", newline))

    def install(self, requirements, *options, tool=("pip",), **keywords):
        self.cluster.write("requirements.txt", requirements)
        return self.cluster.torch_env("run", "--env", "cu121", *options, "--", *tool,
                                      "install", "-r", "requirements.txt", **keywords)

    def has(self, package):
        """Its version, and the name of the folder that it came from."""
        found = {}
        for file in ("__init__.py", "version.py"):
            exec((site_packages(self.venv) / package / file).read_text(), found)
        return found["__version__"], found["origin"]


@pytest.fixture
def student(cluster, modules, asset):
    modules.standard()
    cluster.site(f'profiles = {{ cu121 = {{ wheelhouse = "{HOUSE}", default_gres = "gpu:1" }} }}')
    return Student(cluster, asset)


@pytest.fixture
def stocked():
    for torch, vision in (("2.1.0", "0.16.0"), ("2.3.0", "0.18.0")):
        wheel(HOUSE, "torch", f"{torch}+cu121", cuda="12.1")
        wheel(HOUSE, "torchvision", f"{vision}+cu121", requires=[f"torch=={torch}"])
    wheel(HOUSE, "torch", "2.3.0+cu124", cuda="12.4")


def test_without_the_profile_pip_takes_the_cpu_torch(student, stocked):
    assert student.cluster.run("pip", "install", "--find-links", HOUSE, "timm").code == 0
    assert student.has("torch") == ("2.5.0", "pypi")


def test_a_batch_job_gets_the_sites_torch_through_any_dependency(student, stocked):
    student.cluster.write("requirements.txt", "timm\n")
    job = student.cluster.sbatch("#SBATCH --torch-env=cu121\nmodule purge\npip install -r requirements.txt\n")
    assert job.code == 0, job
    assert student.has("torch") == ("2.3.0+cu121", HOUSE.name)
    assert student.has("torchvision") == ("0.18.0+cu121", HOUSE.name)


@pytest.mark.parametrize("installer", ["pip 23", "pip 25", "uv"])
def test_any_of_the_sites_releases_can_be_had_and_no_other(student, stocked, asset, installer):
    how = {"pip 23": {}, "pip 25": {"env": {"PYTHONPATH": asset("installers") / "pip"}},
           "uv": {"tool": (asset("installers") / "uv/bin/uv", "pip"),
                  "env": {"UV_DEFAULT_INDEX": student.index}}}[installer]
    job = student.install("torch==2.1.0\ntorchvision\n", **how)
    assert job.code == 0, job
    for other in ("torch>=2.4", "torch==2.2.0", "torch==2.3.0+cpu"):
        job = student.install(other, **how)
        assert job.code == 1 and ("No solution" if installer == "uv" else "conflict") in job.stderr, job
    assert student.has("torch") == ("2.1.0+cu121", HOUSE.name)
    assert student.has("torchvision") == ("0.16.0+cu121", HOUSE.name)


def test_a_site_wheel_with_the_same_version_as_the_indexs_wins(student):
    wheel(HOUSE, "torch", "2.3.0", cuda="12.1")
    assert student.install("torch==2.3.0\n").code == 0
    assert student.has("torch") == ("2.3.0", HOUSE.name)


def test_a_python_that_the_site_has_no_wheel_for_gets_no_cpu_torch_either(student):
    wheel(HOUSE, "torch", "2.3.0+cu121", "cp39-cp39-linux_x86_64", cuda="12.1")
    job = student.install("einops\n")
    assert job.code == 1 and "no.site.wheel.for.this.python" in job.stdout + job.stderr, job
    assert student.install("einops\n", "--skip", "wheelhouse.pinned").code == 0
    assert student.has("torch") == ("2.5.0", "pypi")


def test_a_cpu_torch_that_is_already_there_is_replaced(student, stocked):
    assert student.cluster.run("pip", "install", "torch==2.1.0").code == 0
    assert student.install("einops\n").code == 0
    assert student.has("torch") == ("2.1.0+cu121", HOUSE.name)


def test_the_users_own_gpu_torch_is_left_alone(student, stocked):
    own = wheel(paths.APPS / "own", "torch", "2.4.1+cu121", cuda="12.1")
    assert student.cluster.run("pip", "install", own).code == 0
    assert student.install("einops\n").code == 0
    assert student.has("torch") == ("2.4.1+cu121", "own")


@pytest.mark.parametrize("where", ["pip.conf", "pip.conf from Windows", "variables"])
def test_the_users_own_pip_settings_stay_in_force(student, stocked, where):
    links = wheel(paths.APPS / "links", "private", "1.0", "py3-none-any").parent
    limits = student.cluster.write("limits.txt", "einops<2\n")
    variables = {"PIP_FIND_LINKS": links, "PIP_CONSTRAINT": limits} if where == "variables" else {}
    if not variables:
        student.configure(f"find-links = {links}\nconstraint = /overridden\n"
                          f"[install]\nConstraint:\n  # mine\n  {limits}\n", "\r\n"
                          if "Windows" in where else "\n")
    job = student.install("einops\nprivate\n", env=variables)
    assert job.code == 0, job
    assert [student.has(name) for name in ("einops", "private", "torch")] == [
        ("1.0", "pypi"), ("1.0", "links"), ("2.3.0+cu121", HOUSE.name)]


def test_pip_is_held_without_a_home_and_released_by_an_inner_profile(student, stocked):
    show = "printenv PIP_CONSTRAINT"
    job = student.cluster.sbatch(
        f'#SBATCH --torch-env=cu121\nHOME=/proc srun bash -c \'cat "$PIP_CONSTRAINT"; {show}\'\n'
        f"srun --torch-env=cpu {show} || echo released\n")
    *pins, file, last = job.stdout.splitlines()
    Path(file).unlink()
    assert file.startswith(f"/tmp/torch-env-{paths.UID}/") and last == "released", job
    assert any(pin.startswith("torch>=2.1.0,<=2.3.0") for pin in pins)


def test_the_fix_for_a_cpu_torch_is_the_wheelhouse_and_works(student, stocked):
    cluster = student.cluster
    assert cluster.run("pip", "install", "torch").code == 0
    check = ("check", "--env", "cu121", "--skip", "device", "--json", "--", "python", "-c", "import torch")
    finding = json.loads(cluster.torch_env(*check).stdout)["findings"][0]
    assert finding["id"] == "torch.cpu-only"
    fix, on_cpus = finding["fixes"]
    assert on_cpus["command"] == "--torch-env=cpu"
    picked = json.loads(cluster.torch_env("wheels", "--env", "cu121", "--json").stdout)
    assert fix["command"] == picked["command"]
    assert cluster.run(*shlex.split(fix["command"])).code == 0
    assert student.has("torch") == ("2.3.0+cu121", HOUSE.name)
    assert cluster.torch_env(*check).code == 0


def test_a_missing_wheelhouse_is_warned_of_and_stops_no_job(student):
    job = student.cluster.srun("--torch-env=cu121", "pip", "--version")
    assert job.code == 0 and f"warning[wheelhouse.unreadable]: the wheelhouse {HOUSE}" in job.stderr, job


def test_only_a_command_that_runs_gets_a_file_of_constraints(student, stocked):
    cluster = student.cluster
    facts.collect(cluster, f'profiles = {{ cu121 = {{ wheelhouse = "{HOUSE}", default_gres = "gpu:1" }} }}')
    cache = paths.HOME / ".cache/torch-env"
    job = cluster.torch_env("check", "--env", "cu121", "--", "pip", "--version")
    assert "wheelhouse.pinned" in job.stderr, job
    assert cluster.run("sbatch", "--test-only", "--torch-env=cu121", "--wrap=pip --version").code == 0
    assert not cache.exists()
    assert cluster.srun("--torch-env=cu121", "pip", "--version").code == 0
    assert len(list(cache.iterdir())) == 1
