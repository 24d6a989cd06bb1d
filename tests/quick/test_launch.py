"""dist.*, setting.* and waste.*: a program against its allocation, and against its node."""

from support.cases import Case, cases
from support.launches import (C10D, COMPILE, EXTENSION, MODEL, TORCHRUN, TRAIN, judge_script, judge_task,
                              lightning, loader)

ON_TWO = {"options": "-N2 --gres=gpu:2", "lines": f"srun {TORCHRUN} --nnodes=2 {C10D} train.py"}
ON_ONE = {"options": "--gres=gpu:2", "lines": f"{TORCHRUN} --nproc_per_node=2 train.py",
          "code": "import torch\n"}
PLAIN = {"options": "-N1 --mem=1G --gres=gpu:1 --torch-env=auto", "lines": "srun python3 train.py",
         "code": TRAIN}

test_script = cases(
    judge_script,
    Case("error dist.too-few", {"lines": f"{TORCHRUN} --nnodes=$SLURM_NNODES {C10D} train.py"}, ON_TWO,
         fix=f"srun --ntasks=2 --ntasks-per-node=1 {TORCHRUN} --nnodes=2"),
    Case("warning dist.too-many", {"options": "-N2 --ntasks-per-node=2 --gres=gpu:2"}, ON_TWO,
         shows="4 times"),
    Case("error dist.same-rank",
         {"lines": f"srun {TORCHRUN} --nnodes=2 --node_rank=$SLURM_NODEID --master_addr=gpu01 train.py"},
         ON_TWO, shows="--node_rank=0"),
    Case("error dist.address", {"lines": f"srun {TORCHRUN} --nnodes=2 --rdzv_backend=c10d train.py"}, ON_TWO),
    Case("error dist.no-launcher", {"lines": "srun python3 train.py"}, ON_TWO, fix="--torch-dist"),
    Case("error dist.lightning", {"options": "--ntasks=2"},
         {"options": "--ntasks-per-node=2", "lines": "srun python3 train.py", "code": lightning("devices=2")},
         fix="--nodes=1 --ntasks-per-node=2"),
    Case("warning dist.devices", {"options": "--gres=gpu:1"}, ON_ONE, fix="--gres=gpu:2"),
    Case("warning dist.fixed-devices", {"lines": "CUDA_VISIBLE_DEVICES=2,3 python3 train.py"}, ON_ONE),
    Case("warning dist.step-gpus", {"options": "-N2 --exclusive"},
         {**ON_TWO, "SLURM_CONF": "etc/slurm.conf", "files": {"etc/cgroup.conf": "ConstrainDevices=yes\n"}}),
    Case("error dist.local-rank",
         {"lines": "python3 -m torch.distributed.launch train.py",
          "code": "import argparse\np = argparse.ArgumentParser()\np.add_argument('--local_rank')\n"
                  "p.parse_args()\n"}, ON_ONE, fix="--local-rank"),
    Case("error setting.outer-job", {"SLURM_MEM_PER_CPU": "1024"}, PLAIN, fix="unset SLURM_MEM_PER_CPU"),
    Case("warning setting.slurm-variable", {"code": "import os\nos.environ['SLURM_NTASKS_PER_NODE']\n"},
         PLAIN,
         fix="--ntasks-per-node"),
    Case("note setting.open-files", {"code": loader(2), "FILES": "1024"}, PLAIN, fix="ulimit -Sn"),
    Case("warning waste.copies", {"options": "-n2"}, PLAIN),
    Case("warning waste.nodes", {"options": "-N2", "lines": "python3 train.py"}, PLAIN, fix="--nodes=1"),
    Case("warning waste.gpus", {"cuda": None}, PLAIN, shows="CPU-only"),
)

LONG = "t" * 80
LOCK = {"TORCH_EXTENSIONS_DIR": "built", "code": COMPILE, "files": {"built/fast/lock": ""}}

test_task = cases(
    judge_task,
    Case("error setting.interface", {"GLOO_SOCKET_IFNAME": "ib77"}, {"GLOO_SOCKET_IFNAME": "lo"}, shows="lo"),
    Case("error setting.tmpdir", {"TMPDIR": LONG}, {"code": loader(2), "files": {f"{LONG}/x": ""}}),
    Case("warning waste.workers", {"code": loader(8)}, {"code": loader(2), "files": {f"{LONG}/x": ""}},
         fix="--cpus-per-task=8"),
    Case("error setting.compiler", {"PATH": "/nowhere"}, LOCK, shows="g++"),
    Case("error setting.cache", {"TORCHINDUCTOR_CACHE_DIR": "/nowhere/cache"}, LOCK),
    Case("error setting.build-lock", {"code": EXTENSION}, LOCK, fix="rm "),
    Case("error setting.offline", {"HF_HOME": "other"},
         {"code": MODEL, "HF_HUB_OFFLINE": "1", "HF_HOME": "hf",
          "files": {"hf/hub/models--org--model/x": ""}}),
)
