"""A job that is suspended in its prologue, for longer than the deadline, goes on when it is resumed."""

import subprocess
import time

from support import paths
from support.cluster import admin, wait_until
from support.jobs import STANDARD

DEADLINE = 12


def test_a_suspended_job_resumes(cluster, modules):
    modules.gcc("11.3.0")
    modules.cudnn("8.9.7")
    modules.cuda("12.1.1", body=f'if mode() == "load" then os.execute("cd {cluster.work}; '
                 'echo $SLURM_JOB_ID >id; until [ -e resumed ]; do sleep 0.1; done") end')
    cluster.plugstack("required", f"config={paths.SITE_LUA} deadline={DEADLINE}")
    noted = cluster.work / "id"
    with subprocess.Popen(["srun", "--torch-env=cu121", "--gres=gpu:1", "-n2", "printenv", "CUDA_HOME"],
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          **cluster.as_user()) as srun:
        wait_until(lambda: noted.exists() and noted.read_text(), "the load to begin")
        admin("scontrol", "suspend", noted.read_text().strip())
        time.sleep(DEADLINE + 7)
        admin("scontrol", "resume", noted.read_text().strip())
        (cluster.work / "resumed").touch()
        stdout, stderr = srun.communicate(timeout=120)
    assert (srun.returncode, stdout) == (0, "/apps/cuda/12.1.1\n" * 2), stderr
    assert stderr == f"torch-env: cu121: loaded {' '.join(STANDARD)}\n"
