"""A sample of the job scripts, with really running each as the truth. The full set has all, both ways."""

import json
from pathlib import Path

import pytest

from support import paths, script_trial
from support.files import write
from support.hardware import Machine
from support.job_scripts import SCRIPTS, SURVIVORS
from support.manual import CPU, CU121, GPU, venv
from support.nodes import stand_in_torch, stand_in_torch_npu
from support.submission import assert_told
from support.vendors import AscendDriver, cann, two_npus

BAD = "python3 -c 'import absent_package'"
SAMPLE = [("purge, load, venv", False), ("setup file and $CMD", False), ("banner and tidying", True),
          ("Red Hat's bashrc", False), ("installs", True), ("a module's function", True)]


@pytest.mark.parametrize("name, sound", SAMPLE)
def test_the_verdict_is_what_really_happens(cluster, modules, asset, name, sound):
    script_trial.compare(cluster, modules, SCRIPTS[name], sound, asset)


def test_a_job_that_survives_a_failing_command_is_not_refused(cluster, modules):
    script_trial.set_up(cluster, modules)
    for name, text in SURVIVORS.items():
        job = cluster.sbatch(text, *script_trial.OPTIONS)
        assert job.code == 0 and script_trial.WORKED in job.stdout, f"{name}: {job}"


def test_nothing_in_the_script_is_run(cluster, modules):
    script_trial.set_up(cluster, modules)
    cluster.write("setup.sh", "touch sourced\nX=$(touch substituted)\n")
    cluster.write("job.sh",
                  "#!/bin/bash\nsource setup.sh\necho hi > written\nmkdir made\nlacks/bin/python train.py\n")
    before = set(cluster.work.iterdir())
    cluster.assert_not_submitted(script_trial.at_submission(cluster), "line 5 of the job script")
    assert set(cluster.work.iterdir()) == before


def test_a_mistyped_name_is_refused_only_where_the_nodes_lack_it_too(cluster, modules):
    script_trial.set_up(cluster, modules)

    def submit(line):
        cluster.write("job.sh", f"#!/bin/bash\nset -e\n{line}\nhas/bin/python train.py\n")
        return script_trial.at_submission(cluster)

    job = submit("module load python/hsa")
    cluster.assert_not_submitted(job, "batch.module")
    assert "module load python/has" in job.stderr and "line 3 of the job script" in job.stderr, job
    assert not script_trial.really_works(cluster, (cluster.work / "job.sh").read_text())
    assert_told(submit("source /usr/local/vendor/set_env.sh"), "batch.file", "line 3", "to have it checked")


@pytest.mark.parametrize("maker", ["uv venv", "virtualenv --no-seed"])
def test_the_activate_scripts_of_other_tools_are_read(cluster, asset, maker):
    made = cluster.shell(f"{asset('runners')}/bin/{maker} -p /usr/bin/python3 env")
    assert made.code == 0, made
    for shell in ("bash", "sh"):
        cluster.write("job.sh", f"#!/bin/{shell}\n. env/bin/activate\npython -c 'import absent_package'\n")
        job = cluster.torch_env("check", "--", "job.sh")
        assert job.code == 78 and "not checked: batch" not in job.stderr, job


def test_a_script_on_a_pipe_is_left_for_the_job(cluster, modules):
    modules.standard()
    run = "torch-env run --env cu121 --skip device -- bash"
    assert cluster.shell(f"{run} <(echo 'echo ran')").stdout == "ran\n"
    assert cluster.shell(f"echo 'echo ran' | {run} /dev/stdin").stdout == "ran\n"
    job = cluster.shell(f"mkfifo f; echo 'echo ran' >f & srun {' '.join(script_trial.OPTIONS)} bash f")
    assert job.stdout == "ran\n", job


def test_a_value_that_doubles_on_every_line_is_given_up(cluster, modules):
    script_trial.set_up(cluster, modules)
    cluster.write("job.sh", "#!/bin/bash\na=xxxxxxxx\n" + "a=$a$a\n" * 40 + "lacks/bin/python train.py\n")
    cluster.assert_not_submitted(script_trial.at_submission(cluster), "script.import")


@pytest.mark.parametrize("content, cause", [(b"#!/bin/bash\r\ntrue\r\n", "DOS line ends"),
                                            (b"\xef\xbb\xbf#!/bin/bash\ntrue\n", "byte order mark"),
                                            (b"true\n", "#! line"), (None, "there is no file")])
def test_check_names_what_sbatch_would_reject(cluster, content, cause):
    if content:
        cluster.write("job.sh", content)
    assert cluster.run("sbatch", "--test-only", "job.sh").code != 0
    job = cluster.torch_env("check", "--", "job.sh")
    assert job.code == 64 and cause in job.stderr, job
    if content and b"#!" in content:
        job = cluster.torch_env("check", "--", cluster.write("job.txt", content))
        assert job.code == 64 and cause in job.stderr, job


@pytest.mark.parametrize("start",
                         ["#!/bin/bash -l\n", "#!/bin/bash\nexport PATH=/usr/bin LD_LIBRARY_PATH=/\n"])
def test_a_step_gets_back_the_folders_that_its_script_dropped(cluster, modules, start):
    modules.standard()
    job = cluster.sbatch(start + "srun sh -c 'command -v nvcc; echo $LD_LIBRARY_PATH'", *script_trial.OPTIONS)
    nvcc, libraries = job.stdout.split()
    assert nvcc == f"{modules.prefix('cuda/12.1.1')}/bin/nvcc", job
    assert libraries.split(":").count(f"{modules.prefix('cuda/12.1.1')}/lib64") == 1, job


def test_check_reads_a_script_inside_a_step_too(cluster, modules):
    script_trial.set_up(cluster, modules)
    for name, code in (("has", 0), ("lacks", 78)):
        cluster.write("job.sh", f"#!/bin/bash\n#SBATCH --torch-env=cu121\n{name}/bin/python train.py\n")
        outside = cluster.torch_env("check", "--json", "--", "job.sh")
        inside = cluster.srun("torch-env", "check", "--json", "--", "job.sh")
        assert inside.code == outside.code == code, inside
        assert json.loads(inside.stdout)["findings"] == json.loads(outside.stdout)["findings"]


def test_no_file_of_the_users_is_run_by_way_of_etc(cluster, modules, request):
    script_trial.set_up(cluster, modules)
    mine = cluster.write("mine.sh", f"touch {cluster.work}/ran\n")
    link, chain = Path("/etc/link.sh"), Path("/etc/chain.sh")
    request.addfinalizer(lambda: (link.unlink(), chain.unlink()))
    link.symlink_to(mine)

    def submit(path):
        cluster.write("job.sh", f"#!/bin/bash\nsource {path}\n${{E:-lacks}}/bin/python train.py\n")
        code = script_trial.at_submission(cluster).code
        assert not (cluster.work / "ran").exists(), path
        return code

    for text in (f". {mine}\n", f"(. {mine})\n"):
        write(chain, text)
        assert submit(chain) == 0
    assert submit(f"/etc/..{mine}") == submit(link) == 78
    write(chain, "export E=$(echo lac)ks\n")  # only really sourcing it tells
    assert submit(chain) == 78


@pytest.mark.parametrize("line", ["bash inner.sh", "bash inner", ". ./inner", "bash inner.bash", "./train",
                                  "bash inner.slurm"])
def test_a_file_is_read_whatever_its_name(cluster, line):
    for name in ("inner", "inner.sh", "inner.bash", "inner.slurm"):
        cluster.write(name, f"{BAD}\n")
    cluster.write("train", "#!/usr/bin/python3\nimport absent_package\n", 0o755)
    job = cluster.sbatch(line, CPU)
    assert job.code == 78 and "error[script.import]" in job.stderr, job


def test_auto_takes_ascend_from_the_torch_that_the_script_runs(cluster, modules):
    cluster.hardware(Machine([AscendDriver(), *two_npus()]))
    modules.add("cann/8.0.RC1", prefix=cann(paths.APPS / "cann", "8.0.RC1"))
    python, site = venv(cluster)
    stand_in_torch_npu(stand_in_torch(site, "2.1.0"), "2.1.0.post3")
    for name, version in (("torch", "2.1.0"), ("torch_npu", "2.1.0.post3")):
        write(site / f"{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n")
    show = cluster.write("show.py", "import os, torch\nprint(*os.environ.values())\n")
    options = ("--torch-env=auto", "--gres=npu:1", "--torch-check=warn")
    assert "cann/8.0.RC1" in cluster.srun(*options, python, show).stdout
    job = cluster.sbatch("source env/bin/activate\npython show.py", *options)
    assert "cann/8.0.RC1" in job.stdout, job


@pytest.mark.parametrize("option", ["--gres=none", CPU])
def test_a_cpu_step_may_have_a_cpu_torch(cluster, modules, option):
    modules.standard()
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0+cpu")
    job = cluster.sbatch(f"srun {option} {python} -c 'import torch'", CU121, GPU)
    assert job.code == 0, job
