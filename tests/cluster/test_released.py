"""What has been released still works: the plugin's options, arguments, variables and log."""

import pytest

from support import paths
from support.released import RELEASED
from support.submission import offer

CLIENTS = {"srun": ("true",), "sbatch": ("--wrap=true",), "salloc": ("true",)}


@pytest.mark.parametrize("program, key", [("rank", "variables_of_ranks"),
                                          ("torchrun", "variables_of_torchrun")])
def test_the_variables_of_a_distributed_step(cluster, modules, program, key):
    modules.standard()
    cluster.write(program, "#!/usr/bin/python3\nimport os\nprint(*os.environ)\n", 0o755)
    job = cluster.srun("--torch-env=cu121", "--gres=gpu:1", "--torch-dist", "--torch-check=off",
                       f"./{program}")
    assert set(RELEASED[key].split()) <= set(job.stdout.split()), job


def test_the_keys_of_the_log(cluster):
    assert set(RELEASED["log_keys"].split()) <= set(offer(cluster, "--torch-env=cpu").logged[-1])


@pytest.mark.parametrize("client", CLIENTS)
def test_the_plugins_options(cluster, client):
    cluster.plugstack("required", f"config={paths.SITE_LUA} deadline=60")
    for option in RELEASED["plugin_options"]:
        options = [option] if option.startswith("--torch-env=") else ["--torch-env=cpu", option]
        job = cluster.submit(client, "--quiet", *options, *CLIENTS[client])
        assert (job.code, job.stderr, job.state) == (0, "", "COMPLETED"), job
