"""A site that sends each module load to syslog hears only of the modules that a job really gets."""

import os
import re
import socket
import threading
from contextlib import contextmanager

from support import facts, paths
from support.environments import activated, bare_venv
from support.files import write
from support.sites import SCRIPT, Site, by_hand, cuda, cudnn, imported_with, linked_to
from support.tiny_torch import global_deps, tiny_torch

HOOK = """require("Hook").register("load", function(t)
  if mode() == "load" then require("posix").syslog(6, "module=" .. t.modFullName) end
end)"""


@contextmanager
def logged_modules():
    """The list is complete after the block. The socket is in the cluster's own /dev."""
    assert os.stat("/dev").st_dev == os.stat("/").st_dev, "/dev is not the cluster's own"
    names = []
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("/dev/log")
        os.chmod("/dev/log", 0o666)

        def read():
            while line := listener.recv(8192).decode():
                names.extend(re.findall(r"module=(\S+)", line))

        reader = threading.Thread(target=read)
        reader.start()
        try:
            yield names
        finally:
            listener.sendto(b"", "/dev/log")
            reader.join()
            os.unlink("/dev/log")


def test_a_hook_that_calls_syslog_itself(cluster):
    """It starts no command and opens no file. The job is judged at submission too."""
    site = Site(paths.APPS)
    site.module("CUDA/12", cuda("12.1.1"))
    site.module("cudnn/8", cudnn())
    site.module("cudnn/latest", cudnn("9.1.0"))
    global_deps(tiny_torch(bare_venv(cluster.work / "env")), *linked_to(["libcudart.so.12", "libcudnn.so.8"]))
    cluster.write("x.py", SCRIPT)
    facts.collect(cluster)
    cluster.env.update(activated(cluster.work / "env"),
                       LMOD_PACKAGE_PATH=str(write(paths.APPS / "lmod/SitePackage.lua", HOOK).parent))

    with logged_modules() as names:
        right = sorted(by_hand(cluster, site, "CUDA/12 cudnn/8"))
    assert sorted(names) == right
    with logged_modules() as names:
        job = cluster.srun("--torch-env=cu121", "--gres=gpu:1", "python", "x.py")
    assert sorted(imported_with(job)) == right
    assert sorted(names) == right
