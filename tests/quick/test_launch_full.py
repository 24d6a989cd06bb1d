"""The many ways to start ranks: those that work hear nothing, and only literal numbers refuse."""

import pytest

from support.launches import (ACCELERATE, C10D, COMPILE, DEEPSPEED, GROUP, MODEL, TORCHRUN, TRAIN,
                              judge_script,
                              judge_task, lightning, loader)

TWO = "-N2 --gres=gpu:2"
FOUR = "-N2 --ntasks-per-node=2 --gres=gpu:2"
STATIC = f"{TORCHRUN} --nnodes=2 --master_addr=$HEAD"
HEAD = "export HEAD=$(hostname)\n"
MASTER = "export MASTER_ADDR=$(hostname) MASTER_PORT=29500\n"
MACHINES = f"{ACCELERATE} --multi_gpu --num_machines 2 --num_processes 4 --main_process_ip $HEAD"
SRUN = "srun python3 train.py"
PYTHON = "python3 train.py"
DIST = "import os, sys, torch.distributed as dist\n"
BY_SLURM = DIST + "dist.init_process_group('gloo', rank=int(os.environ['SLURM_PROCID']), world_size=4)\n"
OPTION = "import argparse\np = argparse.ArgumentParser()\np.add_argument({})\nargs = p.parse_args()\n"
BY_OPTION = OPTION.format("'--gpus', type=int, default=1") + lightning("devices=args.gpus")
CONFIG = {"a.yaml": "distributed_type: MULTI_GPU\r\nnum_machines: 2\r\nmachine_rank: 0\r\n"
                    "main_process_ip: gpu01\r\n"}


def script(said, options, lines, code=GROUP, **more):
    return pytest.param(said, {"options": options, "lines": lines, "code": code, **more}, id=said or "sound")


@pytest.mark.parametrize("said, job", [
    script("", TWO, f"{HEAD}srun bash -c '{STATIC} --node_rank=$SLURM_NODEID train.py'"),
    script("", TWO, f"srun {TORCHRUN} --nnodes=2 {C10D} train.py &\nwait"),
    script("", TWO, f"srun {TORCHRUN} --nnodes=1:4 {C10D} train.py"),
    script("", TWO, f"srun --torch-dist {TORCHRUN} train.py"),
    script("", TWO, f"srun --torch-dist {TORCHRUN} --nnodes=2 --rdzv_backend=c10d train.py"),
    script("", f"{TWO} --torch-dist", SRUN),
    script("", TWO, "srun --torch-dist bash -uc 'python3 train.py ${RANK:?}'"),
    script(
        "", TWO, f"for n in $(scontrol show hostnames); do srun -N1 -n1 -w $n {TORCHRUN} --nnodes=2 {C10D} "
        "train.py & done; wait"),
    script("", TWO,
           f"{HEAD}srun -N1 -n1 -r1 {STATIC} --node_rank=1 train.py &\n{STATIC} --node_rank=0 train.py"),
    script("", TWO, f"{HEAD}ssh other ./worker &\n{STATIC} --node_rank=0 train.py"),
    script(
        "", TWO, f"{HEAD}srun bash -c 'if [ $SLURM_NODEID = 0 ]; then {STATIC} --node_rank=0 train.py; "
        f"else {STATIC} --node_rank=1 train.py; fi'"),
    script("", TWO, f"srun {TORCHRUN} --nnodes=2 $(cat options) train.py"),
    script("", FOUR, f"srun -n2 --ntasks-per-node=1 {TORCHRUN} --nnodes=2 {C10D} train.py"),
    script("", "-n8", f"srun {TORCHRUN} --nnodes=$SLURM_NNODES {C10D} train.py"),
    script("warning dist.too-few", "-N1", f"{HEAD}{STATIC} --node_rank=0 train.py"),
    script("error dist.too-few", "-N1", f"{TORCHRUN} --nnodes=2 train.py"),
    script("error dist.too-few", TWO, f"nvidia-smi -l 5 &\n{TORCHRUN} --nnodes 2 {C10D} train.py"),
    script("error dist.same-rank", TWO, f"srun {TORCHRUN} --nnodes=2 --rdzv_endpoint=$(hostname):1 train.py"),
    script("error dist.same-rank", TWO, f"{HEAD}srun {STATIC} --node-rank $(cat rank) train.py"),
    script("error dist.same-rank", TWO, f'{HEAD}srun bash -c "{STATIC} --node_rank=$SLURM_PROCID train.py"'),
    script("warning dist.too-many", TWO, f"srun {TORCHRUN} --standalone train.py"),
    script("warning waste.nodes", TWO, f"{TORCHRUN} --standalone train.py"),
    script("", TWO, f"{HEAD}srun bash -c '{MACHINES} --machine_rank $SLURM_PROCID train.py'"),
    script("", TWO, f"{HEAD}srun {MACHINES} --rdzv_backend c10d train.py"),
    script("", TWO, f"{HEAD}{ACCELERATE} --use_deepspeed --num_machines 2 --deepspeed_hostfile h train.py"),
    script("error dist.same-rank", TWO, f"{HEAD}srun {MACHINES} --machine_rank $SLURM_PROCID train.py"),
    script("error dist.same-rank", TWO, f"srun {ACCELERATE} --config_file a.yaml train.py", files=CONFIG),
    script("error dist.too-few", TWO, f"{ACCELERATE} --config_file a.yaml train.py", files=CONFIG),
    script("", TWO, f"{DEEPSPEED} --hostfile h --num_nodes 2 train.py"),
    script("error dist.too-few", TWO, f"{DEEPSPEED} --num_nodes 2 train.py"),
    script("warning dist.too-many", TWO, f"srun {DEEPSPEED} train.py"),
    script("", FOUR, MASTER + SRUN, BY_SLURM),
    script("", FOUR, f"{MASTER}export WORLD_SIZE=4\nsrun bash -c 'RANK=$SLURM_PROCID {PYTHON}'"),
    script("error dist.same-rank", FOUR, f"{MASTER}export WORLD_SIZE=4 RANK=$SLURM_PROCID\n{SRUN}"),
    script("warning dist.too-few", TWO, MASTER + SRUN, BY_SLURM),
    script("error dist.address", FOUR, f"export MASTER_ADDR=localhost MASTER_PORT=1\n{SRUN}", BY_SLURM),
    script("", "-N1", PYTHON, DIST + "env = os.environ\nenv['RANK'] = '0'\ndist.init_process_group()\n"),
    script("", "-N1", PYTHON,
           DIST + "def f():\n    sys.exit()\n{'a': f}['a']()\ndist.init_process_group()\n"),
    script("", "-N1", PYTHON, DIST + "ON = 1\nexec(sys.argv[1])\nif ON:\n    dist.init_process_group()\n"),
    script("warning dist.no-launcher", "-N1", PYTHON,
           DIST + "if not dist.is_initialized():\n    dist.init_process_group()\n"),
    script("warning dist.no-launcher", "-N1", PYTHON,
           DIST + "class A:\n    def __init__(self):\n        dist.init_process_group()\nA()\n"),
    script("", "-N1", PYTHON, DIST + "if 'RANK' in os.environ:\n    dist.init_process_group()\n"),
    script(
        "", "-N1", PYTHON, DIST + "def f():\n    if len(sys.argv) < 2:\n        return\n"
        "    dist.init_process_group()\nf()\n"),
    script("", "-N1", PYTHON, DIST + "if not sys.argv[1:]:\n    sys.exit()\ndist.init_process_group()\n"),
    script("", "-N1", PYTHON, DIST + "try:\n    dist.init_process_group()\nexcept ValueError:\n    pass\n"),
    *(script("", "-N1", PYTHON, f"{DIST}{way_out}\ndist.init_process_group()\n")
      for way_out in ("if 'RANK' not in os.environ: os.execvp('torchrun', sys.argv)",
                      "if sys.argv: raise SystemExit",
                      "class Run:\n def __init__(self):\n  if sys.argv: sys.exit()\nRun()")),
    script("", "-N1", f"{ACCELERATE} --num_machines 2 --num_processes 1 train.py", TRAIN),
    script("", "-N1", f"{DEEPSPEED} train.py", OPTION.format("'--local' + '_rank'")),
    script("", "-N1", PYTHON, DIST + "def unused():\n    dist.init_process_group()\n"),
    script("", "-N1", PYTHON, DIST + "os.environ.update(dict(x.split('=') for x in sys.argv))\n" + GROUP),
    script("", "-N1", PYTHON,
           DIST + "dist.init_process_group('gloo', 'file:///tmp/x', rank=0, world_size=1)\n"),
    script("", "-N1", PYTHON + " --help"),
    script("", FOUR, SRUN, "import idr_torch\n" + BY_SLURM),
    script("error dist.no-launcher", "-N1", PYTHON,
           "import torch, util\nif __name__ == '__main__':\n    util.go()\n",
           files={"util.py": "from os import environ\ndef go():\n    return int(environ['LOCAL_RANK'])\n"}),
    script("", "--gres=gpu:2", PYTHON, lightning("devices=2")),
    script("", FOUR, SRUN, lightning("devices=[0, 1], num_nodes=2, strategy='ddp'")),
    script("", FOUR, SRUN, lightning("num_nodes=2")),
    script("", "-n1 --gres=gpu:2 -J interactive", PYTHON, lightning("devices=2")),
    script("", "-n2 --gres=gpu:2", f"unset SLURM_NTASKS\n{PYTHON}", lightning("devices=2")),
    script("", "-n2 --gres=gpu:2", f"srun -n1 bash -c 'unset SLURM_NTASKS; {PYTHON}'",
           lightning("devices=2")),
    script("", "-n2", f"export SLURM_NTASKS_PER_NODE=2\n{SRUN}", lightning("devices=2")),
    script("", "--ntasks-per-node=1", SRUN, lightning("devices=2, plugins=print()")),
    script("", "--ntasks-per-node=2", SRUN + " --gpus 2", BY_OPTION),
    script("warning dist.lightning", "--ntasks-per-node=1", SRUN + " --gpus=2", BY_OPTION),
    script("error dist.lightning", "--ntasks-per-node=1", SRUN, lightning("devices=2")),
    script("error dist.lightning", "--ntasks-per-node=2", PYTHON, lightning("devices=2")),
    script("error dist.lightning", FOUR, SRUN, lightning("devices=2")),
    script("warning dist.lightning", "-n1 --gres=gpu:2", SRUN, lightning("devices=2")),
    script("error dist.lightning", TWO, f"srun {TORCHRUN} --nnodes=2 --nproc_per_node=2 {C10D} train.py",
           lightning("devices=2")),
    script("warning dist.devices", "--ntasks-per-node=2 --gpus-per-task=1",
           "srun --gpus-per-task=1 " + PYTHON, lightning("devices=2, accelerator='gpu'")),
    script("", "-N1", "python3 -m torch.distributed.launch train.py",
           OPTION.format("'--local_rank', '--local-rank'")),
    script("", "-N1", "python3 -m torch.distributed.launch --use_env train.py",
           OPTION.format("'--local_rank'")),
    script("warning dist.local-rank", "-N1", f"{DEEPSPEED} train.py", OPTION.format("'--epochs'")),
    script("warning dist.local-rank", "-N1", f"{TORCHRUN} --nproc_per_node=2 train.py",
           OPTION.format("'--local_rank'") + "import torch\ntorch.cuda.set_device(args.local_rank)\n"),
    script("", "--gres=gpu:2", f"CUDA_VISIBLE_DEVICES=0 {PYTHON} &\nCUDA_VISIBLE_DEVICES=1 {PYTHON}", TRAIN),
    script("", "--gres=gpu:2", f"export CUDA_VISIBLE_DEVICES=0,1,2,3\n{PYTHON}", TRAIN),
    script("warning dist.fixed-devices", "--gres=gpu:1", SRUN,
           "import os\nos.environ['CUDA_VISIBLE_DEVICES'] = '3'\n" + TRAIN),
    script("", "--mem=1G", f"unset SLURM_MEM_PER_CPU\n{SRUN}", TRAIN, SLURM_MEM_PER_CPU="1024"),
    script("", "--mem=1G", f"srun --mem=1G {PYTHON}", TRAIN, SLURM_MEM_PER_CPU="1024"),
    script("", "--mem=1G", PYTHON, TRAIN, SLURM_MEM_PER_CPU="1024"),
    script("", "-n2", SRUN, "import os\nprint(os.environ['SLURM_PROCID'])\n" + TRAIN),
    script("", TWO, f"{PYTHON}\nsrun --torch-dist python3 other.py", TRAIN, files={"other.py": GROUP}),
    script("", "--gres=gpu:1 --torch-env=auto", PYTHON, "import jax\n" + TRAIN, cuda=None),
])
def test_script(host, said, job):
    found = judge_script(host, **job)
    assert ", ".join(one for one in found.said.split(", ") if not one.startswith("note")) == said, found.job


NCCL = GROUP.replace("gloo", "nccl") + "dist.barrier()\n"
DECORATED = "import sys, torch\n@torch.compile\ndef f(): pass\n"
STEP = {"SLURM_STEP_NUM_TASKS": "2", "SLURM_GPUS_ON_NODE": "2", "WORLD_SIZE": "2", "code": NCCL}


@pytest.mark.parametrize("said, job", [
    ("", {"NCCL_SOCKET_IFNAME": "ib77"}),
    ("", {"GLOO_SOCKET_IFNAME": "ib77", "code": TRAIN}),
    *(("", {**STEP, "NCCL_SOCKET_IFNAME": names}) for names in ("x", "ib77,lo", "=lo", "^docker", "^=l")),
    *(("error setting.interface", {**STEP, "NCCL_SOCKET_IFNAME": names}) for names in ("ib77", "=l")),
    ("", {"TMPDIR": "/nowhere/" + "t" * 80, "code": loader(2)}),
    ("", {"TMPDIR": "t" * 80, "files": {"t" * 80 + "/x": ""}, "code": loader(0)}),
    ("warning setting.tmpdir", {"TMPDIR": "t" * 80, "files": {"t" * 80 + "/x": ""}, "SLURM_CPUS_ON_NODE": "2",
                                "code": loader(2).replace("torch.ones(4)", "['text']")}),
    ("", {"SLURM_CPUS_ON_NODE": "8", "code": loader(8)}),
    ("", {"PATH": "/nowhere", "code": COMPILE.replace("print", "print, backend='eager'")}),
    ("", {"PATH": "/nowhere", "code": COMPILE, "TORCHDYNAMO_DISABLE": "1"}),
    ("", {"PATH": "/nowhere", "code": COMPILE, "CXX": "/usr/bin/g++"}),
    ("", {"PATH": "/nowhere", "code": "import sys, torch\nif sys.argv[1:]:\n    torch.compile(print)\n"}),
    ("", {"PATH": "/nowhere", "code": DECORATED}),
    ("", {"PATH": "/nowhere", "code": "import torch\nm = torch.compile(m)\ntorch.save(m.state_dict())\n"}),
    ("warning setting.compiler", {"PATH": "/nowhere", "code": DECORATED + "if sys.argv[1:]: f()\n"}),
    ("error setting.compiler", {"PATH": "/nowhere", "code": DECORATED + "for _ in range(9): f()\n"}),
    ("warning setting.cache", {"code": "@triton.jit\ndef kernel(): pass\n", "TRITON_HOME": "/nowhere",
                               "SLURM_GPUS_ON_NODE": "1"}),
    ("", {"code": "model.save_pretrained('org/model')\n" + MODEL, "HF_HUB_OFFLINE": "1"}),
    ("warning setting.offline", {"code": "model.save_pretrained(folder)\n" + MODEL, "HF_HUB_OFFLINE": "1"}),
    ("warning setting.compiler", {"PATH": "/nowhere", "code": COMPILE, "SLURM_GPUS_ON_NODE": "1"}),
    ("", {"code": MODEL}),
    ("", {"code": MODEL, "HF_HUB_OFFLINE": "1", "files": {"org/model/config.json": ""}}),
    ("warning setting.cache", {"code": MODEL, "HF_HOME": "/nowhere"}),
])
def test_task(host, said, job):
    found = judge_task(host, **job)
    assert ", ".join(one for one in found.said.split(", ") if not one.startswith("note")) == said, found.job


@pytest.mark.parametrize("line, has, lacks", [
    (f"srun bash -c '{TORCHRUN} --nnodes=2 --node_rank=0 --master_addr=gpu01 train.py'",
     "give the srun that starts it --torch-dist", '"command": "srun'),
    (f"srun {ACCELERATE} --config_file a.yaml --mixed_precision bf16 train.py",
     "keep your --config_file --mixed_precision", "--multi_gpu"),
])
def test_a_corrected_line_fits_its_place(host, line, has, lacks):
    said = judge_script(host, TWO, line, files=CONFIG).job.stdout
    assert has in said and lacks not in said, said
