"""What a job inherits, sets, or needs at first use: each really fails, and works once it is mended."""

import shutil

import pytest

from support import facts, really
from support.really import HUNG, Run, program
from support.submission import assert_silent, offer

PYTHON = "python train.py"
LOADER = program("signal.alarm(0)\nlist(torch.utils.data.DataLoader(torch.ones(4), num_workers=1))")
COMPILE = program("signal.alarm(0)\ntorch.compile(lambda x: x + 1)(torch.ones(2))")
EXTENSION = program("load_inline('fast', '', is_python_module=False)",
                    "from torch.utils.cpp_extension import load_inline")
MODEL = program("transformers.AutoConfig.from_pretrained('org/model')", "import transformers")


@pytest.fixture(autouse=True)
def packages(cluster):
    really.set_up(cluster)


@pytest.mark.parametrize("said, setting, code, symptom", [
    ("error setting.interface", "export GLOO_SOCKET_IFNAME=ib0 RANK=0 WORLD_SIZE=1 MASTER_ADDR=localhost "
                                "MASTER_PORT=2950", really.ALL_REDUCE, "Unable to find address for: ib0"),
    ("error setting.tmpdir", f"export TMPDIR=$PWD/{'t' * 70}", LOADER, "AF_UNIX path too long"),
], ids=["interface", "tmpdir"])
def test_a_variable(cluster, said, setting, code, symptom):
    cluster.run("mkdir", "t" * 70)
    fix = Run("", f"{setting}\n{PYTHON}", code).assert_breaks(cluster, said, symptom)
    Run("", f"{setting}\n{fix}\n{PYTHON}", code).assert_works(cluster)


def test_a_variable_that_slurm_sets_only_on_request(cluster):
    code = "import os\nprint(os.environ['SLURM_NTASKS'], 'it worked')\n"
    Run(Run("", PYTHON, code).assert_breaks(cluster, "error setting.slurm-variable", "KeyError"), PYTHON,
        code).assert_works(cluster)


def test_what_compiling_needs(cluster):
    Run("", f"PATH=$VIRTUAL_ENV/bin {PYTHON}", COMPILE).assert_breaks(
        cluster, "error setting.compiler", "No working C\\+\\+ compiler")
    fix = Run("", f"TORCHINDUCTOR_CACHE_DIR=/opt/cache {PYTHON}", COMPILE).assert_breaks(
        cluster, "error setting.cache", "Permission denied|Read-only")
    # What the machine's g++ builds needs its own libstdc++, and not the cluster's older one.
    Run("", f"{fix}\nLD_LIBRARY_PATH=/usr/lib/$(g++ -dumpmachine) {PYTHON}", COMPILE).assert_works(cluster)


def test_a_lock_left_by_a_cancelled_job(cluster):
    cluster.shell("mkdir -p ~/.cache/torch_extensions/py311_cu121/fast && touch -d '2 days ago' $_/lock")
    fix = Run("", PYTHON, EXTENSION).assert_breaks(cluster, "error setting.build-lock", HUNG)
    assert cluster.shell(fix).code == 0
    Run("", f"LD_LIBRARY_PATH=/usr/lib/$(g++ -dumpmachine) {PYTHON}", EXTENSION).assert_works(cluster)


def test_offline_without_the_model(cluster):
    offline = Run("", f"HF_HOME=$PWD/hf HF_HUB_OFFLINE=1 {PYTHON}", MODEL)
    offline.assert_breaks(cluster, "error setting.offline", "couldn't find it in the cached files")
    cluster.write("hf/hub/models--org--model/refs/main", "a" * 40)
    cluster.write(f"hf/hub/models--org--model/snapshots/{'a' * 40}/config.json", '{"model_type": "bert"}')
    shutil.chown(cluster.work / "hf/hub", cluster.uid)
    offline.assert_works(cluster)


def test_a_limit_on_address_space(cluster):
    cluster.write("train.py", "import torch\nprint('it worked')\n")
    submit = "ulimit -v 2000000; {} --torch-env=cpu {}"
    for line in (submit.format("srun", PYTHON), submit.format("sbatch --wait -o log", f"--wrap '{PYTHON}'")):
        job = cluster.shell(line, timeout=600)
        log = cluster.work / "log"
        assert "error[library.address-space]" in job.stderr + (log.read_text() if log.exists() else ""), job
    job = cluster.shell(submit.format("srun --torch-check=off", PYTHON), timeout=600)
    assert job.code == 1 and "failed to map segment" in job.stderr, job
    facts.collect(cluster)
    cluster.assert_not_submitted(cluster.shell(submit.format("srun", PYTHON)), "library.address-space")
    job = cluster.shell(submit.format("srun --propagate=NONE", PYTHON), timeout=600)
    assert job.stdout == "it worked\n" and "warning" not in job.stderr, job
    assert_silent(offer(cluster, "--torch-env=cpu", wrap=PYTHON))
