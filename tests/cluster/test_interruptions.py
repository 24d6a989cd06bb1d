"""Ctrl-C in a slow check ends it at once and leaves no child, and a limit on file size harms nothing."""

import os
import signal
import subprocess

import pytest
from support import paths
from support.cluster import wait_until
from support.leftovers import processes_of_the_user

CU121 = ("--torch-env=cu121", "--gres=gpu:1")
# Neither the signal to the job nor its parent's death ends this one, and it leaves the process group.
STUBBORN = "os.execute(\"trap '' INT TERM HUP; setsid sh -c 'touch {}/slow; sleep 600' & wait\")"


def interrupt(cluster, *command):
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **cluster.as_user()) as client:
        wait_until((cluster.work / "slow").exists, "the slow part to begin")
        os.killpg(client.pid, signal.SIGINT)
        client.wait(60)
    wait_until(lambda: not processes_of_the_user(), "the user's processes to end", 20)
    assert not (cluster.work / "started").exists()
    return client.returncode


@pytest.mark.parametrize("client", ["srun", "sbatch", "salloc"])
def test_ctrl_c_at_submission(cluster, client):
    paths.SITE_LUA.write_text(STUBBORN.format(cluster.work))
    command = ["--wrap=touch started"] if client == "sbatch" else ["touch", "started"]
    assert interrupt(cluster, client, *CU121, *command) == -signal.SIGINT


@pytest.mark.parametrize("command", [("srun", "--quit-on-interrupt", "-n2", *CU121),
                                     ("torch-env", "run", "--env", "cu121", "--mode", "off", "--")],
                         ids=["in a task", "by hand"])
def test_ctrl_c_while_modules_load(cluster, modules, command):
    modules.gcc("11.3.0")
    modules.cuda("12.1.1", body=f'if mode() == "load" then {STUBBORN.format(cluster.work)} end')
    assert interrupt(cluster, *command, "touch", "started") != 0


def test_a_user_who_may_write_no_file(cluster, modules):
    modules.standard()
    job = cluster.shell(f"ulimit -f 0; srun {' '.join(CU121)} -n2 printenv CUDA_HOME")
    assert (job.code, job.stdout) == (0, "/apps/cuda/12.1.1\n" * 2) and "not checked" not in job.stderr, job
    cluster.assert_not_submitted(cluster.shell("ulimit -f 0; srun --torch-env=typo true"), "profile.unknown")
    piped = cluster.shell(r"ulimit -f 0; printf '#!/bin/sh\nexit 3\n' | torch-env sbatch -o /dev/null")
    assert cluster.job_field(piped.id, "ExitCode") == "3:0", piped
