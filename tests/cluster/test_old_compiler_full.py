"""The plugin builds alone with the compiler of an old cluster, from Slurm's headers and no others."""

import shutil

from support import paths
from support.files import call
from support.jobs import STANDARD


def test_the_plugin_that_gcc_8_builds_loads_modules_and_refuses(cluster, modules, asset):
    compilers = asset("gcc8") / "bin"
    folder = paths.APPS / "plugin"
    for part in ("spank", "wire"):
        shutil.copytree(paths.SOURCE / part, folder / part)
    shutil.copytree("/usr/include/slurm", folder / "include/slurm")
    flags = ("-fPIC", "-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror",
             "-isystem", folder / "include")
    plugin = paths.PLUGIN.with_name("by_gcc8.so")
    call(compilers / "x86_64-conda-linux-gnu-gcc", *flags, "-c", "-o", folder / "identity.o",
         folder / "spank/identity.c")
    call(compilers / "x86_64-conda-linux-gnu-g++", *flags, "-iquote", folder, "-std=c++17", "-shared",
         "-static-libstdc++", "-static-libgcc", f"-Wl,--version-script={folder}/spank/exports.map",
         "-o", plugin, folder / "identity.o", *folder.glob("*/*.cpp"), "-ldl")

    modules.standard()
    stack = paths.SLURM_ETC / "plugstack.conf"
    stack.write_text(f"required {plugin} config={paths.SITE_LUA}\n")
    job = cluster.srun("--torch-env=cu121", "--gres=gpu:1", "-n2", "printenv", "CUDA_HOME")
    assert job.stdout == "/apps/cuda/12.1.1\n" * 2, job
    assert job.stderr == f"torch-env: cu121: loaded {' '.join(STANDARD)}\n"
    cluster.assert_not_submitted(cluster.srun("--torch-env=typo", "true"), "profile.unknown")
