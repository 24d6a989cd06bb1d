"""Real Apptainer, as an ordinary user, with real PyTorch in the image. Only libcuda is made up."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from support import paths, story
from support.cluster import admin, wait_until
from support.environments import activated
from support.files import call, write
from support.libraries import shared_library
from support.wheels import wheel

REPORT = """\
import json, os, sys
print(json.dumps({**os.environ, "cpus": sorted(os.sched_getaffinity(0)), "path": sys.path,
                  "arguments": sys.argv[1:], "bound": os.listdir("/.singularity.d/libs")}))
"""


@pytest.fixture
def images(cluster, modules, asset):
    """The profile `ngc` has the image, and Apptainer is a module that nobody has loaded."""
    folder = asset("torch-image")
    modules.add("apptainer/1.4.5").command("prepend_path", "PATH", asset("apptainer") / "bin")
    offer(cluster, folder / "root")
    cluster.write("report.py", REPORT)
    return folder


def offer(cluster, image, platform='cuda = "12.1"'):
    cluster.site(f'profiles = {{ ngc = {{ {platform}, image = "{image}", default_gres = "gpu:1",'
                 ' env = { NCCL_SOCKET_IFNAME = "ib0" } } }')


@pytest.fixture
def driver_libraries():
    """One library from each of Apptainer's lists, where ldconfig finds it."""
    before = set(Path("/usr/lib64").iterdir())
    for name in ("libcuda.so.1", "libdrm_amdgpu.so.1"):
        shared_library(Path("/usr/lib64"), name)
    call("ldconfig", "-X")
    yield
    for added in set(Path("/usr/lib64").iterdir()) - before:
        added.unlink()
    call("ldconfig", "-X")


def reports(job):
    assert job.code == 0, job
    return [json.loads(line) for line in job.stdout.splitlines()]


def test_python_runs_in_the_image_although_the_host_has_no_torch_and_no_cuda(cluster, images):
    cluster.write("x.py", story.SCRIPT + "print(torch.__file__)\n")
    job = cluster.srun("--torch-env=ngc", "python", "x.py")
    assert job.code == 0 and story.SCRIPT_RAN in job.stdout, job
    assert "/usr/local/lib/python3.11/dist-packages/torch/__init__.py" in job.stdout
    assert job.stderr.startswith("torch-env: ngc: loaded apptainer/1.4.5;") and job.stderr.count("\n") == 1


def test_devices_ranks_binding_and_arguments_are_carried_through(cluster, images, driver_libraries):
    words = ["two words", "$(touch pwned)", "", "--help", "--"]
    job = cluster.srun("--torch-env=ngc", "--torch-dist", "-N1", "-n2", "--gpus-per-task=1", "python3",
                       "report.py", *words, env={"NOTE": "$(touch pwned) `id` \"", "MASTER_ADDR": "$(id)"})
    tasks = sorted(reports(job), key=lambda task: task["SLURM_PROCID"])
    # GPU 0 is near CPU 1, and the image's own defaults are CUDA_VISIBLE_DEVICES=7 and RANK=99.
    assert [(task["RANK"], task["CUDA_VISIBLE_DEVICES"], task["cpus"]) for task in tasks] == [
        ("0", "0", [1]), ("1", "1", [0])]
    for task in tasks:
        assert (task["IN_IMAGE"], task["WORLD_SIZE"], task["NCCL_SOCKET_IFNAME"]) == ("yes", "2", "ib0")
        assert (task["arguments"], task["NOTE"], task["MASTER_ADDR"]) == (words, "$(touch pwned) `id` \"",
                                                                          "$(id)")
        assert "libcuda.so.1" in task["bound"]
    assert not (cluster.work / "pwned").exists()


@pytest.mark.parametrize("platform, bound", [('rocm = "6.2"', True), ("cpu = true", False)])
def test_the_switch_follows_the_platform(cluster, images, driver_libraries, platform, bound):
    offer(cluster, images / "root", platform)
    (inside,) = reports(cluster.srun("--torch-env=ngc", "--torch-skip=device,driver", "python", "report.py"))
    assert ("libdrm_amdgpu.so.1" in inside["bound"]) == bound and "libcuda.so.1" not in inside["bound"]


def test_torchrun_joins_two_nodes_from_a_batch_script(cluster, images):
    cluster.write("sum.py", "import os, torch, torch.distributed as d\nd.init_process_group('gloo')\n"
                            "x = torch.tensor(d.get_rank() + 1)\nd.all_reduce(x)\n"
                            "print(os.environ['IN_IMAGE'], x.item())\n")
    job = cluster.sbatch("#SBATCH --torch-env=ngc --torch-dist -N2\nmodule purge\nsrun torchrun sum.py\n",
                         timeout=300)
    assert (job.code, job.stdout) == (0, "yes 3\nyes 3\n"), job


def test_a_step_finds_the_image_after_a_login_shell_has_reset_path(cluster, images):
    job = cluster.sbatch("#!/bin/bash -l\nsrun python report.py", "--torch-env=ngc")
    assert reports(job)[0]["APPTAINER_CONTAINER"] == str(images / "root")


def test_no_package_of_the_hosts_leaks_in(cluster, images, asset):
    write(paths.HOME / ".local/lib/python3.11/site-packages/from_user_site.py", "")
    target = cluster.write("target/from_target.py", "").parent
    (target / "from_target-1.0.dist-info").mkdir()
    project = cluster.write("source/project.py", "").parent
    cluster.write("find.py", "import importlib.util as u\n"
                             "print(*filter(u.find_spec, ['from_user_site', 'from_target', "
                             "'six', 'project']))")
    venv = asset("small-packages")
    cluster.env.update(activated(venv), PYTHONPATH=f"{venv}/lib/python3.11/site-packages:{target}:{project}")
    plain = cluster.run(asset("apptainer") / "bin/apptainer", "exec", images / "root", "python", "find.py")
    assert "from_user_site from_target" in plain.stdout, "there was nothing to keep out"
    job = cluster.srun("--torch-env=ngc", "python", "find.py", env={"PYTHONHOME": "/usr/local/elsewhere"})
    assert (job.code, job.stdout) == (0, "project\n"), job


def test_pip_adds_packages_for_the_image_alone(cluster, images):
    file = wheel(cluster.work, "extra", "1.0", "py3-none-any")
    job = cluster.sbatch(f"#SBATCH --torch-env=ngc\nset -e\npip install --no-index {file.name}\n"
                         "python -c 'import extra'\n")
    assert job.code == 0, job
    assert cluster.run("/usr/bin/python3", "-c", "import extra").code == 1


@pytest.mark.parametrize("code, expected", [("exit(42)", 42), ("import os; os.kill(os.getpid(), 9)", 137)])
def test_the_exit_code_is_the_programs(cluster, images, code, expected):
    assert cluster.srun("--torch-env=ngc", "python", "-c", code).code == expected


@pytest.mark.parametrize("sender", ["scancel", "kill"])
def test_signals_reach_the_program(cluster, images, sender):
    cluster.write("wait.py", "import os, signal\nwanted = {signal.SIGUSR1, signal.SIGTERM}\n"
                             "signal.pthread_sigmask(signal.SIG_BLOCK, wanted)\n"
                             "print(os.environ.get('SLURM_JOB_ID'), flush=True)\n"
                             "while (got := signal.sigwait(wanted)) != signal.SIGTERM:\n"
                             "    open(got.name, 'w')\nexit(5)\n")
    start = (["srun", "--torch-env=ngc"] if sender == "scancel"
             else ["torch-env", "run", "--env", "ngc", "--skip", "device", "--"])
    with subprocess.Popen([*start, "python", "wait.py"], stdout=subprocess.PIPE, text=True,
                          **cluster.as_user()) as process:
        def send(number):
            if sender == "scancel":
                admin("scancel", f"--signal={number.name}", f"{job_id}.0")
            else:
                os.kill(process.pid, number)
        try:
            job_id = process.stdout.readline().strip()
            send(signal.SIGUSR1)
            wait_until((cluster.work / "SIGUSR1").exists, "the program to get SIGUSR1", 30)
            send(signal.SIGTERM)
            assert process.wait(60) == 5
        finally:
            process.kill()


def test_a_sif_file_runs_and_enter_starts_any_command(cluster, images):
    offer(cluster, images / "tiny.sif")
    # This machine lets no user mount one.
    job = cluster.srun("--torch-env=ngc", "torch-env", "enter", "sh", "-c", "echo $IN_IMAGE",
                       env={"APPTAINER_UNSQUASH": "1"})
    assert (job.code, job.stdout) == (0, "yes\n"), job


def test_an_inner_step_with_another_profile_leaves_the_image(cluster, images):
    job = cluster.sbatch("#SBATCH --torch-env=ngc\npython -c 'import os; print(os.getenv(\"IN_IMAGE\"))'\n"
                         "srun --torch-env=cpu sh -c 'command -v python3; echo $TORCH_ENV_IMAGE.'\n")
    assert job.stdout.split() == ["yes", "/usr/bin/python3", "."] and "warning" not in job.stderr, job


def test_a_missing_image_or_runtime_is_the_sites_fault(cluster, images, modules):
    offer(cluster, "/apps/images/gone.sif")
    job = cluster.srun("--torch-env=ngc", "python", "report.py")
    assert job.code == 70, job
    assert "error[container.image]: the image /apps/images/gone.sif does not exist" in job.stderr
    offer(cluster, images / "root")
    (modules.modulepath / "apptainer/1.4.5.lua").unlink()
    for mode in ("enforce", "off"):
        job = cluster.srun("--torch-env=ngc", f"--torch-check={mode}", "python", "report.py")
        assert job.code == 70 and "error[container.no-runtime]" in job.stderr, job
    cluster.wait_for_idle()


def test_a_python_named_by_its_path_is_warned_of(cluster, images):
    job = cluster.srun("--torch-env=ngc", "/usr/bin/python3", "-c", "pass")
    assert job.code == 0 and "warning[container.bypassed]" in job.stderr, job


@pytest.fixture
def own(cluster, images, asset):
    """Checks the user's own apptainer command, and gives the findings by id."""
    cluster.env["PATH"] += f":{asset('apptainer')}/bin"
    cluster.env["APPTAINER_UNSQUASH"] = "1"

    def check(*arguments, **options):
        job = cluster.torch_env("check", "--env", "cu121", "--skip", "device,driver", "--json", "--",
                                *arguments,
                                **options)
        return {finding["id"]: finding for finding in json.loads(job.stdout)["findings"]}
    return check


def test_the_users_own_container_runs_and_only_the_missing_switch_is_warned_of(cluster, images, own):
    command = ("apptainer", "exec", "-B", "/tmp", images / "root", "python", "-c", "print(1)", "--nv")
    job = cluster.srun("--gres=gpu:1", "--torch-env=cu121", *command)
    assert (job.code, job.stdout) == (0, "1\n") and job.stderr.count("warning[") == 1, job
    assert own(*command)["container.no-gpu"]["fixes"][0]["command"] == "--nv"


@pytest.mark.parametrize("flags, variables", [
    (["--nv"], {}), ([], {}), ([], {"APPTAINER_NV": "1"}), ([], {"SINGULARITY_NV": "true"}),
    ([], {"APPTAINER_NV": "0"}), ([], {"ALWAYS": "yes"}), (["--no-nv"], {"ALWAYS": "yes"}),
    (["--rocm"], {"ALWAYS": "no"})])
def test_the_warning_agrees_with_what_apptainer_binds(cluster, images, own, asset, driver_libraries, flags,
                                                      variables):
    stock = (asset("apptainer") / "etc/apptainer/apptainer.conf").read_text()
    always = f"always use nv = {variables.get('ALWAYS', 'no')}"
    config = cluster.write("apptainer.conf", stock.replace("always use nv = no", always))
    command = ("apptainer", "--config", config, "exec", *flags, images / "root", "python", "report.py")
    (inside,) = reports(cluster.run(*command, env=variables))
    assert ("container.no-gpu" in own(*command, env=variables)) == ("libcuda.so.1" not in inside["bound"])


@pytest.mark.parametrize("fault, id, cause", [
    ("missing", "container.image", "does not exist"), ("empty", "container.image", "is an empty file"),
    ("cut", "container.image", "is cut short"), ("page", "container.image", "is a text file"),
    ("closed", "container.image", "permission denied"),
    ("arm", "container.architecture", "is built for aarch64, and this node is x86_64")])
def test_an_image_is_refused_only_where_apptainer_refuses_it(cluster, images, own, fault, id, cause):
    sound = (images / "tiny.sif").read_bytes()
    image = cluster.write("my.sif", sound)
    command = ("apptainer", "exec", "--nv", "my.sif", "echo")
    assert own(*command) == {}
    content = {"empty": b"", "cut": sound[:len(sound) // 2], "page": b"<html>404</html>\n",
               "arm": sound[:45] + b"04" + sound[47:]}.get(fault, sound)
    image.unlink() if fault == "missing" else cluster.write("my.sif", content, 0
                                                            if fault == "closed" else 0o644)
    if fault == "arm":
        # The header repeats what the partition's descriptor says.
        call("sed", "-i", r"s/\x01\x00\x00\x00\x02\x00\x00\x0002\x00/\x01\x00\x00\x00\x02\x00\x00\x0004\x00/",
             image)
    finding = own(*command)[id]
    assert finding["severity"] == "error" and str(image) in finding["summary"] and cause in finding["summary"]
    assert cluster.run(*command).code == 255
