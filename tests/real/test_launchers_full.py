"""Launchers against their allocation, over gloo on two nodes. The printed line is each job's healthy twin."""

from pathlib import Path

import pytest

from support import paths, really
from support.apart import set_node2_apart
from support.cluster import admin
from support.files import call
from support.really import HUNG, Run

HEAD = "export HEAD=$(hostname)\n"
ACCELERATE = "accelerate launch --multi_gpu --num_machines=2 --num_processes=2 --main_process_port=2950"
WAIT = "--rdzv_conf=$PET_RDZV_CONF"


@pytest.fixture(scope="module", autouse=True)
def two_networks():
    set_node2_apart()


@pytest.fixture(autouse=True)
def packages(cluster):
    really.set_up(cluster)
    # With no GPU, DeepSpeed counts the machine's sockets.
    cluster.write("bin/numactl", "#!/bin/sh\necho 'available: 1 nodes (0)'; echo 'node 0 cpus: 0 1'\n", 0o755)
    cluster.env["PATH"] += f":{cluster.work}/bin"


@pytest.mark.parametrize("said, lines, symptom", [
    ("error dist.too-few", "torchrun --nnodes=2 --master_addr=$(hostname) train.py", HUNG),
    ("error dist.same-rank",
     f"{HEAD}srun torchrun --nnodes=2 --node_rank=$SLURM_NODEID --master_addr=$HEAD train.py", HUNG),
    ("error dist.same-rank", f"{HEAD}srun {ACCELERATE} --machine_rank=$SLURM_NODEID --main_process_ip=$HEAD "
                             f"{WAIT} train.py", HUNG),
    ("error dist.address", "srun torchrun --nnodes=2 --rdzv_backend=c10d --rdzv_endpoint=localhost train.py",
     HUNG),
    ("error dist.no-launcher", "srun python train.py", "RANK expected, but not set"),
    ("error dist.same-rank",
     "export RANK=$SLURM_PROCID WORLD_SIZE=2 MASTER_ADDR=$(hostname) MASTER_PORT=2950\n"
     "srun python train.py", HUNG),
    ("error dist.too-few", "deepspeed --num_nodes=2 --no_local_rank train.py", "no extra nodes available"),
    ("warning dist.too-many", "srun torchrun --standalone train.py", "(?s)1 ranks.*1 ranks"),
], ids=["no-srun", "node-rank", "accelerate", "localhost", "bare", "rank-0", "deepspeed", "copies"])
def test_the_printed_line_cures_it(cluster, said, lines, symptom, cured=set()):
    fix = Run("-N2", lines).assert_breaks(cluster, said, symptom)
    if fix not in cured:
        Run("-N2", fix.replace("...", "train.py")).assert_works(cluster, "2 ranks")
        cured.add(fix)


def test_the_option_for_the_local_rank(cluster):
    lines = "python -m torch.distributed.launch train.py"
    code = ("import argparse\nparser = argparse.ArgumentParser()\n{}\nparser.parse_args()\n"
            "print('it worked')\n")
    fix = Run("", lines, code.format("parser.add_argument('--local_rank')")).assert_breaks(
        cluster, "error dist.local-rank", "unrecognized arguments: --local-rank")
    Run("", lines, code.format(fix)).assert_works(cluster)


def test_a_python_without_torchrun(cluster):
    cluster.env["PYTHONPATH"] = str(next(Path(cluster.env.pop("VIRTUAL_ENV")).glob("lib/*/site-packages")))
    cluster.env["PATH"] = "/usr/bin:/bin"
    fix = Run("", "torchrun train.py").assert_breaks(cluster, "error python.not-found", "command not found")
    Run("", fix.replace("...", "train.py")).assert_works(cluster)


def test_a_second_name_of_the_node(cluster):
    call("ip", "address", "add", "192.0.2.111/24", "dev", "cluster0")
    lines = "srun torchrun --nnodes=2 --rdzv_backend=c10d --rdzv_endpoint=192.0.2.111 train.py"
    Run("-N2", lines).assert_breaks(cluster, "warning dist.address", HUNG)
    cluster.site('master_addr = function() return "192.0.2.111" end')
    Run("-N2", "unset PET_RDZV_CONF\nsrun --torch-dist torchrun --rdzv_backend=c10d train.py").assert_works(
        cluster, "2 ranks")


def test_a_name_that_leads_to_another_network(cluster):
    hosts, conf = Path("/etc/hosts"), paths.SLURM_ETC / "slurm.conf"
    before = hosts.read_text()
    conf.write_text(conf.read_text().replace("NodeName=node1 ", "NodeName=node1 NodeAddr=192.0.2.11 "))
    admin("scontrol", "reconfigure")
    call("ip", "address", "add", "198.51.100.1/32", "dev", "lo")
    hosts.write_text(before.replace("192.0.2.11", "198.51.100.1"))
    cluster.env["GLOO_SOCKET_IFNAME"] = "cluster0"
    try:
        job = Run("-N2", "export MASTER_ADDR=$(hostname)\nsrun --torch-dist python train.py").start(
            cluster, 6, "--torch-check=warn")
        assert job.state != "COMPLETED" and "Network is unreachable" in job.stdout, job
        assert "node2 has no route" in job.stdout and "fix: unset MASTER_ADDR; srun" in job.stdout, job
        assert "would refuse" in job.stdout, job
        Run("-N2", "srun --torch-dist python train.py").assert_works(cluster, "2 ranks")
    finally:
        hosts.write_text(before)
