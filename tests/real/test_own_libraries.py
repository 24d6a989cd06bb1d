"""Through srun, with real PyTorch: our modules do a self-contained torch no harm, and `auto` follows it."""

import pytest

from real.setups import parts
from support import story
from support.jobs import unread_script
from support.scoreboard import Setup

WHAT_LOADED = """\
import os, torch
print("cuDNN", torch.backends.cudnn.version(), "modules", os.environ.get("LOADEDMODULES"))
print("profile", os.environ.get("TORCH_ENV_PROFILE"), "CUDA_HOME", os.environ.get("CUDA_HOME"))
print(*{line.split()[-1] for line in open("/proc/self/maps") if "/libcu" in line or "/libnv" in line})
"""


@pytest.fixture
def setup(cluster, modules, asset):
    made = Setup(cluster, modules, asset)
    made.script(WHAT_LOADED)
    return made


def ran(job):
    assert (job.code, job.state) == (0, "COMPLETED"), job
    assert len(job.stderr.splitlines()) <= 1, job
    return job.stdout


def test_a_cuda_module_that_breaks_the_wheel_by_hand_does_not_through_the_option(cluster, setup):
    packages = setup.use("pypi-cu121")
    parts.toolkit_with_old_nvjitlink(setup)
    by_hand = cluster.shell("module load cuda; srun --gres=gpu:1 python train.py")
    assert by_hand.code == 1 and "undefined symbol: __nvJitLink" in by_hand.stderr, by_hand

    output = ran(cluster.srun("--gres=gpu:1", "--torch-env=cu121", "python", "train.py"))
    assert f"CUDA_HOME {cluster.work}/cuda" in output
    assert all(path.startswith(str(packages)) for path in output.splitlines()[-1].split()), output


@pytest.mark.parametrize("before", ["", "srun", "module purge;"])
def test_nor_in_a_batch_script(cluster, setup, before):
    setup.use("pypi-cu121")
    parts.toolkit_with_old_nvjitlink(setup)
    job = cluster.sbatch(f"#SBATCH --gres=gpu:1 --torch-env=cu121\n{before} python train.py\n")
    assert (job.code, job.state) == (0, "COMPLETED"), job
    assert f"CUDA_HOME {cluster.work}/cuda" in job.stdout


def test_nor_when_the_script_activates_the_environment_before_srun(cluster, setup):
    parts.toolkit_with_old_nvjitlink(setup)
    setup.modules.add("gcc/12.2.0", prefix=setup.asset("site-modules") / "gcc/12.2.0")
    activate = setup.asset("pypi-cu121") / "bin/activate"
    job = cluster.sbatch(f"#SBATCH --gres=gpu:1 --torch-env=cu121\n. {activate}\nsrun python train.py\n")
    assert (job.code, job.state) == (0, "COMPLETED"), job


def test_a_pinned_cudnn_does_not_displace_condas(cluster, setup):
    setup.use("conda-cu121")
    setup.site_modules()
    cluster.site('profiles = { cu121 = { modules = { "cuda/12.1.1", "cudnn/8.9.2" } } },')
    output = ran(cluster.srun("--gres=gpu:1", "--torch-env=cu121", "python", "train.py"))
    assert "cuDNN 8907" in output and "cudnn/8.9.2" in output
    assert "site-modules" not in output.splitlines()[-1]


@pytest.mark.parametrize("build, wanted, unwanted", [
    ("site-built", ["cuda/12.1.1", "cudnn/8.9.2", "gcc/12.2.0"], ["cuda/11.8.0"]),
    ("pypi-cu121", ["cuda/12.1.1"], ["cuda/11.8.0", "cudnn/", "gcc/"]),
])
def test_auto_loads_what_this_torch_needs(cluster, setup, build, wanted, unwanted):
    setup.use(build)
    setup.modules.cuda("11.8.0")
    setup.site_modules()
    job = cluster.srun("--gres=gpu:1", "--torch-env=auto", "python", "train.py")
    loaded, profile, _ = ran(job).splitlines()
    assert profile.startswith("profile cu121 ")
    assert all(name in loaded for name in wanted) and not any(name in loaded for name in unwanted), loaded


def test_auto_follows_a_torch_that_the_batch_script_activates(cluster, setup):
    setup.site_modules()
    activate = setup.asset("site-built") / "bin/activate"
    job = cluster.sbatch(f"#SBATCH --gres=gpu:1 --torch-env=auto\n. {activate}\nsrun python train.py\n")
    assert job.code == 0 and "profile cu121 " in job.stdout, job


def test_the_fix_for_a_profile_that_pins_an_old_gcc_works(cluster, asset):
    story.set_up(cluster, asset("site-built"))
    job = cluster.srun("--torch-env=cu121-old-gcc", "python", "x.py")
    cluster.assert_refused(job, "library.symbol-version")
    line = next(line for line in job.stderr.splitlines() if line.split()[:1] == ["fix"])
    assert "leave out --torch-env" in job.stderr, job
    fix = line.split(None, 1)[1].partition(" (")[0]
    assert story.SCRIPT_RAN in cluster.shell(f"{fix} && srun --gres=gpu:1 python x.py").stdout, fix


def test_an_unknown_program_under_a_profile_with_no_cure_is_shown_the_profiles(cluster, modules):
    modules.gcc("11.3.0")
    modules.add("cuda/12.1.1")
    cluster.site('profiles = { cu121 = { modules = { "gcc/11.3.0", "cuda/12.1.1" } } },')
    job = cluster.srun("--gres=gpu:1", "--torch-env=cu121", unread_script(cluster))
    assert job.code == 78 and "error[library.missing]" in job.stderr and "torch-env list" in job.stderr, job


def test_skipping_one_group_leaves_the_other_confirmed(cluster, setup):
    setup.add_wheels(setup.copy("pypi-cu121"), "xformers-0.0.28.post3")
    setup.script("import torch\nimport xformers\n")
    job = cluster.srun("--torch-env=cpu", "--torch-skip=library", "python", "train.py")
    assert job.code == 0 and "warning[torch.extension]" in job.stderr, job


def test_a_torch_that_a_script_activates_excuses_a_site_without_cuda(cluster, setup):
    lines = f". {setup.asset('pypi-cu121')}/bin/activate; eval \"$(tar cf x.tar train.py)\"; python train.py"
    options = ("--gres=gpu:1", "--torch-env=cu121")
    ran(cluster.sbatch(lines, *options))
    ran(cluster.srun(*options, "bash", "-c", lines))
    cluster.assert_refused(cluster.sbatch(lines.partition(";")[2], *options), "libcudart")


def test_auto_says_so_when_it_cannot_find_the_scripts_torch(cluster, setup):
    job = cluster.sbatch('eval "$(tar cf /dev/null train.py)"\npython3 -c pass', "--torch-env=auto")
    assert job.code == 0 and "auto found no torch" in job.stderr, job


def test_nor_does_it_in_a_shell_where_the_wheel_is_chosen_later(cluster, setup):
    parts.toolkit_with_old_nvjitlink(setup)
    wheel = setup.asset("pypi-cu121")
    lines = f". {wheel}/bin/activate; python train.py\n"
    by_hand = cluster.shell("module load cuda; srun --gres=gpu:1 bash", input=lines)
    assert "undefined symbol: __nvJitLink" in by_hand.stderr, by_hand
    job = cluster.srun("--gres=gpu:1", "--torch-env=cu121", "bash", input=lines)
    assert job.code == 0 and f"CUDA_HOME {cluster.work}/cuda" in job.stdout, job
    assert all(path.startswith(str(wheel)) for path in job.stdout.splitlines()[-1].split()), job
