"""A sample of the job scripts, with really running each as the truth. The full set has all, both ways."""

import json
from pathlib import Path

import pytest

from support import script_trial
from support.files import write
from support.job_scripts import SCRIPTS, SURVIVORS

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


@pytest.mark.parametrize("line", [
    "module load $T", "module save $T", "conda run $T", "conda activate $T", "declare -$T", "cd $T", "$T",
    "source $T", "bash $T", "echo >$T.py", "srun --$T true", "srun --bcast=$T true", "env $T", 'eval "$T"',
    "source d/$T/setup.sh", "d/$T/tool"])
def test_no_value_shows_in_the_reason_for_a_stop(cluster, modules, line):
    cluster.write("d/s3cret/setup.sh", "make\n")
    cluster.write("d/s3cret/tool", "#!/absent\n", 0o755)
    cluster.write("job.sh", f"#!/bin/bash\n{line}\n/usr/bin/python3 -c 'import absent'\n")
    job = cluster.torch_env("check", "--", "job.sh", env={"T": "s3cret"})
    assert ("not checked: batch: from" in job.stderr or "does nothing" in job.stderr), job
    assert "s3cret" not in job.stderr, job
