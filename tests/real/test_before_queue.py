"""Real PyTorch builds, judged at submission against the nodes' facts."""

import pytest

from support import facts, story, submission
from support.environments import activated
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.submission import assert_silent


@pytest.fixture
def use(cluster, asset):
    def set_up(name):
        story.set_up(cluster, asset(name))
        facts.collect(cluster, story.SITE)
    return set_up


def offer(cluster, profile="cu121", *options):
    return submission.offer(cluster, f"--torch-env={profile}", *options, wrap="python x.py")


def libstdcxx(system):
    return system["libraries"][system["cache"]["libstdc++.so.6"]]


@pytest.mark.parametrize("build", ["site-built", "pypi-cu121", "conda-cu121"])
def test_a_sound_job_hears_nothing(cluster, use, build):
    use(build)
    assert_silent(offer(cluster))
    assert_silent(offer(cluster, "auto", "--gres=gpu:1"))


def test_cpu_only_torch(cluster, use):
    use("conda-cpu")
    cluster.assert_not_submitted(cluster.srun("--torch-env=cu121", "python", "x.py"), "torch.cpu-only")
    assert_silent(offer(cluster, "cpu"))


def test_a_driver_too_old(cluster, use):
    cluster.hardware(Machine([NvidiaDriver("470.57.02"), *two_gpus()]), "node1")
    use("pypi-cu121")
    some = offer(cluster)
    assert some.code == 0 and "warning[driver.too-old]" in some.stderr, some
    assert "--exclude=node1" in some.stderr, some
    # Only the node knows which driver it has by now.
    cluster.assert_refused(cluster.sbatch("python x.py", "--torch-env=cu121", "-p", "first"),
                           "driver.too-old")


def test_a_gpu_that_the_build_lacks(cluster, use):
    gpus = two_gpus()
    for gpu in gpus:
        gpu.device, gpu.model = 0x2901, "NVIDIA B200"
    cluster.hardware(Machine([NvidiaDriver("570.86.15"), *gpus]))
    use("pypi-cu121")
    cluster.assert_not_submitted(offer(cluster), "driver.architecture")


def test_a_build_for_another_architecture(cluster, use):
    use("pypi-cu121")
    facts.edit(lambda kind, system: system.update(architecture="aarch64", elf_machine=183))
    job = offer(cluster)
    cluster.assert_not_submitted(job, "library.architecture")
    assert "aarch64" in job.stderr


def test_a_library_fault_that_the_facts_and_python_agree_on(cluster, use):
    use("site-built")
    job = cluster.srun("--torch-env=cu121-old-gcc", "python", "x.py")
    cluster.assert_not_submitted(job, "library.symbol-version")
    assert "python says" in job.stderr and "GLIBCXX_3.4.29" in job.stderr, job


def test_a_fault_that_only_the_facts_predict_is_a_warning(cluster, use):
    use("pypi-cu121")
    facts.edit(lambda kind, system: libstdcxx(system).__setitem__(-1, "GLIBCXX_3.4 CXXABI_1.3"))
    facts.site(cluster, 'profiles = { cu121 = { modules = {}, default_gres = "gpu:1" } }')
    job = offer(cluster)
    assert job.code == 0 and "warning[library.symbol-version]" in job.stderr, job


def test_what_only_the_login_node_lacks_does_not_count(cluster, use):
    use("site-built")
    no_gcc = 'profiles = { cu121 = { modules = { "cuda/12.1.1", "cudnn/8.9.2" }, default_gres = "gpu:1" } }'
    facts.site(cluster, no_gcc)
    assert offer(cluster).code == 78
    cluster.env["LD_LIBRARY_PATH"] = "/opt/on-the-nodes/lib"
    assert_silent(offer(cluster), "library.symbol-version")
    del cluster.env["LD_LIBRARY_PATH"]
    facts.edit(lambda _, system: libstdcxx(system).append(libstdcxx(system).pop() + " GLIBCXX_3.4.29"))
    assert_silent(offer(cluster))


def test_auto_takes_the_torch_that_the_script_activates(cluster, asset):
    story.set_up(cluster, asset("site-built"))
    cluster.env.update(PATH="/usr/bin:/bin", VIRTUAL_ENV="")
    job = cluster.sbatch(f"source {asset('site-built')}/bin/activate\npython x.py\n", "--torch-env=auto",
                         "--gres=gpu:1")
    assert job.code == 0 and story.SCRIPT_RAN in job.stdout, job


def test_a_script_that_breaks_its_own_libraries(cluster, use):
    use("site-built")
    script = "module purge\nmodule load gcc/10.2.1\npython x.py\n"
    cluster.assert_not_submitted(cluster.sbatch(script, "--torch-env=cu121"), "library.symbol-version")
    truth = cluster.sbatch(script, "--torch-env=cu121", "--torch-check=off")
    assert truth.code == 1 and "GLIBCXX_3.4.29' not found" in truth.stderr, truth


def test_a_cpu_environment_may_stage_the_data(cluster, use, asset):
    use("pypi-cu121")
    staging = f"{activated(asset('conda-cpu'))['CONDA_PREFIX']}/bin/python x.py"
    job = cluster.run("sbatch", "--test-only", "--torch-env=cu121", f"--wrap=set -e; {staging}; python x.py")
    assert job.code == 0 and "warning[torch.cpu-only]" in job.stderr, job


def test_so_may_a_step_that_asks_for_no_gpu(cluster, use, asset):
    use("pypi-cu121")
    staging = f"{asset('conda-cpu')}/bin/python x.py"
    job = cluster.sbatch(f"set -e\nsrun --gres=none {staging}\nsrun python x.py", "--torch-env=cu121")
    assert job.code == 0 and job.stdout.count(story.SCRIPT_RAN) == 2, job
    refused = cluster.sbatch(f"set -e\nsrun {staging}\nsrun python x.py", "--torch-env=cu121")
    cluster.assert_not_submitted(refused, "--torch-env=cpu")
