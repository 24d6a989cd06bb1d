"""Jobs for the checks of launchers, settings and waste, on stand-ins for torch and Lightning."""

import os
import time
from typing import Mapping

from .files import write
from .host import Host
from .nodes import NOT_THE_NODE, Verdict, in_step, stand_in_torch
from .tiny_torch import install
from .user import User

TORCHRUN = "python3 -m torch.distributed.run"
ACCELERATE = "python3 -m accelerate.commands.launch"
DEEPSPEED = "python3 -m deepspeed.launcher.runner"
C10D = "--rdzv_backend=c10d --rdzv_endpoint=$(hostname):29400"
GROUP = "import torch.distributed as dist\ndist.init_process_group('gloo')\n"
TRAIN = "import torch\ntorch.save({}, 'model.pt')\n"
COMPILE = "import torch\ntorch.compile(print)\n"
EXTENSION = "from torch.utils.cpp_extension import load\nload(name='fast', sources=['fast.cpp'])\n"
MODEL = "import transformers\ntransformers.AutoModel.from_pretrained('org/model')\n"


def lightning(arguments: str) -> str:
    return f"import lightning as L\nL.Trainer({arguments}).fit(None)\n"


def loader(workers: object) -> str:
    return f"import torch\ntorch.utils.data.DataLoader(torch.ones(4), num_workers={workers})\n"


def set_up(host: User, code: str, cuda: str | None, files: Mapping[str, str]) -> dict[str, str]:
    site = host.work / "site"
    stand_in_torch(site, "2.3.0", cuda=cuda)
    install(site, "torch", "2.3.0", {
        **{f"torch/{name}.py": "" for name in ("distributed/__init__", "distributed/run",
                                               "distributed/launch", "utils/__init__", "multiprocessing")},
        "torch/utils/cpp_extension.py": "# FileBaton(lock)\n"})
    for name, module in (("lightning", "x"), ("transformers", "x"), ("jax", "x"), ("idr_torch", "x"),
                         ("accelerate", "commands/launch"), ("deepspeed", "launcher/runner")):
        install(site, name, "4.44.0" if name == "transformers" else "2.3.3", {f"{name}/{module}.py": ""})
    for name, text in {"train.py": code, **files}.items():
        write(host.work / name, text)
        os.utime(host.work / name, (time.time() - 2 * 86400,) * 2)
    return {"PYTHONPATH": str(site)}


def judge_script(host: Host, options: str = "-N1", lines: str = "python3 train.py", code: str = GROUP,
                 cuda: str | None = "12.1", files: Mapping[str, str] | None = None,
                 **variables: str) -> Verdict:
    """A batch script, before it is submitted."""
    env = set_up(host, code, cuda, files or {}) | variables
    host.write("job.sh", f"#!/bin/bash\n#SBATCH {options}\n{lines}\n")
    check = f"torch-env check --json --static --skip={NOT_THE_NODE} job.sh"
    return Verdict(host.shell("ulimit -Sn ${FILES-2000}; " + check, env=env))


def judge_task(host: Host, code: str = GROUP, cuda: str | None = "12.1",
               files: Mapping[str, str] | None = None, **variables: str) -> Verdict:
    """`python3 train.py` as the one task of a step, on its node."""
    step = in_step(SLURM_CPUS_ON_NODE="1", SLURM_JOB_NUM_NODES="1", RANK="0", WORLD_SIZE="1",
                   MASTER_ADDR="localhost", MASTER_PORT="29500")
    return Verdict(host.torch_env("check", "--json", "--static", f"--skip={NOT_THE_NODE}", "/usr/bin/python3",
                                  "train.py", env=set_up(host, code, cuda, files or {}) | step | variables))
