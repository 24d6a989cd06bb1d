"""Each installer builds the whole command from a git URL, for a user with an empty home and no compiler."""

import os
import re
import shutil
import subprocess

import pytest

from support import main_job, paths, portable, story
from support.files import call, output
from support.manual import GPU

# pip gets the Python of RHEL 9 and openEuler 22.03, and comes first, so that it makes the toolchain.
INSTALLERS = {"pip": "$OLD_PYTHON -m venv ~/.local && ~/.local/bin/pip install",
              "uv": "uv tool install --python /usr/bin/python3", "pipx": "pipx install"}
# What reaches the package registries, and what may speed a build up.
KEPT = ("PIP_", "UV_", "SSL_", "REQUESTS_", "CURL_", "TORCH_ENV_CONDA", "http", "HTTP", "no_proxy",
        "CMAKE_", "SKBUILD_", "CCACHE_")


@pytest.fixture(scope="module")
def shared():
    """The repository, and the toolchain that the first installer makes for all."""
    if not (paths.CHECKOUT / ".git").exists():
        pytest.skip("this copy of the source is not a git checkout, so there is nothing to clone")
    folder = paths.SCRATCH.resolve() / "git-url"
    folder.mkdir()
    call(*portable.ON_THE_HOST, "git", "-c", "safe.directory=*", "clone", "--quiet", "--bare",
         f"file://{(paths.HOST_NAMESPACES / 'checkout').readlink()}", paths.on_the_host(folder / "origin"))
    call("chown", "-R", f"{paths.USER}:", folder)
    return folder


@pytest.mark.parametrize("installer", INSTALLERS)
def test_from_a_git_url(cluster, asset, shared, installer):
    home, cache = cluster.work / "home", paths.on_the_host(shared)
    cluster.run("mkdir", home)
    cluster.write("home/module/hwloc.h", "#error a module's header was used\n")
    module = paths.on_the_host(home / "module")
    variables = {name: value for name, value in os.environ.items() if name.startswith(KEPT)} | {
        "HOME": paths.on_the_host(home), "TORCH_ENV_TOOLCHAINS": cache / "toolchains", "UV_NATIVE_TLS": 1,
        "PATH": f"/usr/bin:/bin:{asset('installers')}/uv/bin:{asset('pipx')}/venv/bin",
        "OLD_PYTHON": asset("more-pythons") / "3.9/bin/python",
        "CXXFLAGS": "--a-module-set-this", "CPATH": module, "LD_RUN_PATH": module}
    without_compiler = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /usr/lib/gcc && exec "$@"',
                        "sh", "setpriv", f"--reuid={paths.UID}", f"--regid={paths.UID}", "--clear-groups")
    host = "localhost" if installer == "pipx" else ""  # it takes no URL without one
    subprocess.run([*portable.ON_THE_HOST, *without_compiler, "env", "-i",
                    *(f"{name}={value}" for name, value in variables.items()), "bash", "-ec",
                    f"cd; {INSTALLERS[installer]} git+file://{host}{cache}/origin"],
                   check=True, stdin=subprocess.DEVNULL, timeout=3000)

    program = home / ".local/bin/torch-env"
    assert not re.search("hwloc|RPATH|RUNPATH", output("readelf", "--dynamic", program))
    shutil.move(shared / "toolchains", shared / "gone")
    try:
        with main_job.site(cluster):
            cluster.plugstack(None)
            job = cluster.srun(GPU, program, "run", "--env", "cu121", "--", "python", "x.py")
    finally:
        shutil.move(shared / "gone", shared / "toolchains")
    assert job.code == 0 and story.SCRIPT_RAN in job.stdout, job
