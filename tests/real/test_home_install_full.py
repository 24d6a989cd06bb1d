"""A user with no root builds a clone into their home, and runs the main job with no plugin."""

import shutil

import pytest

from support import paths, story
from support.files import call

BUILD = """\
git clone --quiet file://$HOME/origin torch-env && cd torch-env
cmake -S . -B build -DBUILD_TESTING=OFF -DTORCH_ENV_PLUGIN=OFF
cmake --build build --parallel 2
cmake --install build --prefix ~/.local
cd && rm -rf torch-env origin
"""


def test_from_a_clone_into_a_home(cluster, asset):
    checkout = (paths.HOST_NAMESPACES / "checkout").readlink()
    if not (paths.CHECKOUT / ".git").exists():
        pytest.skip("this copy of the source is not a git checkout, so there is nothing to clone")
    origin = cluster.work / "origin"
    call("nsenter", f"--mount={paths.HOST_NAMESPACES}/mnt", "git", "-c", "safe.directory=*", "clone",
         "--quiet",
         "--bare", f"file://{checkout}", paths.on_the_host(origin))
    call("chown", "-R", f"{paths.USER}:", shutil.move(origin, paths.HOME))
    # The compilers need the libstdc++ that they came with.
    built = cluster.run("bash", "-ec", BUILD, cwd=paths.HOME, timeout=3000,
                        env={"LD_LIBRARY_PATH": "/usr/lib/x86_64-linux-gnu"})
    assert built.code == 0, built

    story.set_up(cluster, asset("site-built"))
    cluster.plugstack(None)
    job = cluster.srun("--gres=gpu:1", paths.HOME / ".local/bin/torch-env", "run", "--env", "cu121", "--",
                       "python", "x.py")
    assert job.code == 0 and story.SCRIPT_RAN in job.stdout, job
