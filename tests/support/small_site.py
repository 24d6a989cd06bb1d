"""A site and a user's torch, both in miniature, for quick tests of which modules a job gets."""

import json
from pathlib import Path
from typing import Any

from .environments import bare_venv
from .host import Host, lmod_variables
from .sites import NCCL, SCRIPT, Site, assert_one_true_line, by_hand, imported_with, library, linked_to
from .tiny_torch import global_deps, tiny_torch
from .user import Job

CUDART = "libcudart.so.12"
CUDNN = "libcudnn.so.8"
SITE_BUILT = (CUDART, "libcublas.so.12", CUDNN, NCCL, "libstdc++.so.6 GLIBCXX_3.4.30")


class SmallSite(Site):
    def __init__(self, host: Host) -> None:
        super().__init__(host.apps)
        self.host = host
        self.packages = bare_venv(host.work / "env")
        host.env["PATH"] = f"{host.work}/env/bin:{host.env['PATH']}"
        host.env["LD_LIBRARY_PATH"] = str(host.apps / "system/lib")
        host.write("x.py", SCRIPT)
        self.system("libstdc++.so.6 GLIBCXX_3.4.28 CXXABI_1.3.12")

    def system(self, description: str) -> None:
        """A library that every job has, whatever this machine's own is."""
        library(description).install(self.root / "system")

    def torch(self, *needs: str, **build: Any) -> None:
        """Installs one that needs the libraries described, and brings none of them."""
        global_deps(tiny_torch(self.packages, **build), *linked_to(needs))

    def use_lmod(self, home: Path) -> None:
        for name in lmod_variables():
            del self.host.env[name]
        self.host.env.update(lmod_variables(home))

    def torch_env(self, arguments: str, **options: Any) -> Job:
        return self.host.shell(f"{self.login}\ntorch-env {arguments}", **options)

    def run(self, profile: str = "cu121", **options: Any) -> Job:
        return self.torch_env(f"run --env={profile} -- python x.py", **options)

    def resolve(self) -> Any:
        job = self.torch_env("resolve --json cu121 -- python x.py")
        assert job.code == 0, job
        return json.loads(job.stdout)

    def by_hand(self, modules: str, then: str = "") -> set[str]:
        return by_hand(self.host, self, modules, then)

    def assert_gets(self, modules: str, then: str = "", profile: str = "cu121") -> None:
        """Loading `modules` by hand makes torch work, and a job gets just what that loads, and says so."""
        right = self.by_hand(modules, then)
        before = by_hand(self.host, self, "", imports=False) if self.login else set()
        job = self.run(profile)
        assert imported_with(job) == right, job
        assert_one_true_line(job, self, modules, before)
