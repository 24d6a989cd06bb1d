"""salloc's own shell runs on the submit host, and has the profile's modules there."""

from support.jobs import STANDARD

CU121 = ("--torch-env=cu121", "--gres=gpu:1")
LINE = f"torch-env: cu121: loaded {' '.join(STANDARD)}\n"


def test_its_shell_and_its_command_get_the_modules(cluster, modules):
    modules.standard()
    for job in (cluster.salloc(*CU121, "printenv", "CUDA_HOME"),
                cluster.salloc(*CU121, input="echo $CUDA_HOME\n")):
        assert job.stdout == "/apps/cuda/12.1.1\n" and LINE in job.stderr, job


def test_its_steps_load_their_own_nodes_modules(cluster, modules):
    modules.standard()
    modules.cuda("12.1.1", body='setenv("LOADED_ON", os.getenv("SLURMD_NODENAME") or "login")')
    job = cluster.salloc(*CU121, "-w", "node2", "sh", "-c", "echo $LOADED_ON; srun printenv LOADED_ON")
    assert job.stdout == "login\nnode2\n", job


def test_modules_that_load_only_on_the_nodes_refuse_nothing(cluster, modules):
    modules.standard()
    modules.cuda("12.1.1", body='if not os.getenv("SLURMD_NODENAME") then LmodError("nodes only") end')
    job = cluster.salloc(*CU121, "sh", "-c", "srun printenv CUDA_HOME")
    assert job.stdout == "/apps/cuda/12.1.1\n" and "do not load on this host" in job.stderr, job
