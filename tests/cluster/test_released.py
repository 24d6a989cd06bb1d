"""What has been released still works: the plugin's options and arguments."""

import pytest

from support import paths
from support.released import RELEASED

CLIENTS = {"srun": ("true",), "sbatch": ("--wrap=true",), "salloc": ("true",)}


@pytest.mark.parametrize("client", CLIENTS)
def test_the_plugins_options(cluster, client):
    cluster.plugstack("required", f"config={paths.SITE_LUA} deadline=60")
    for option in RELEASED["plugin_options"]:
        options = [option] if option.startswith("--torch-env=") else ["--torch-env=cpu", option]
        job = cluster.submit(client, "--quiet", *options, *CLIENTS[client])
        assert (job.code, job.stderr, job.state) == (0, "", "COMPLETED"), job
