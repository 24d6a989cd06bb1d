"""The plugin builds alone with the compiler of an old cluster, from Slurm's headers and no others."""

import shutil

from support import paths
from support.files import output, write
from support.jobs import STANDARD


def test_the_plugin_that_gcc_8_builds_loads_modules_and_refuses(cluster, modules, asset):
    tools = asset("gcc8") / "bin/x86_64-conda-linux-gnu"
    tree = shutil.copytree(paths.PREFIX, paths.APPS / "tree", symlinks=True)
    shutil.rmtree(tree / "lib/slurm")
    shutil.copytree("/usr/include/slurm", paths.APPS / "slurm/include/slurm")
    output("make", "-C", tree / "share/torch-env/plugin/spank", f"SLURM={paths.APPS}/slurm",
           f"CC={tools}-gcc -Werror", f"CXX={tools}-g++ -Werror")
    [plugin] = (tree / "lib/slurm").iterdir()
    assert ") 8.5.0" in output("readelf", "--string-dump=.comment", plugin)
    assert "libstdc++" not in output("readelf", "--dynamic", plugin)

    modules.standard()
    write(paths.SLURM_ETC / "plugstack.conf", f"required {plugin} config={paths.SITE_LUA}\n")
    job = cluster.srun("--torch-env=cu121", "--gres=gpu:1", "-n2", "printenv", "CUDA_HOME")
    assert job.stdout == "/apps/cuda/12.1.1\n" * 2, job
    assert job.stderr == f"torch-env: cu121: loaded {' '.join(STANDARD)}\n"
    cluster.assert_not_submitted(cluster.srun("--torch-env=typo", "true"), "profile.unknown")
