"""`wheels` and `--build` work for a partition's nodes, from their facts."""

import json

from support import facts, paths
from support.hardware import Machine, NvidiaDriver, NvidiaGpu
from support.jobs import PRINT_ENVIRONMENT, environment_of
from support.manual import CU121, GPU, venv
from support.wheels import wheel

HOUSE = paths.APPS / "wheels"
H100 = NvidiaGpu(minor=0, address="0000:10:00.0", package=0, device=0x2330)


def test_the_partitions_facts_say_what_to_build_for(cluster, modules):
    def built_for(*options, launcher=()):
        job = cluster.run(*launcher, "torch-env", "run", "--env=cu121", "--build", *options,
                          *PRINT_ENVIRONMENT)
        return environment_of(job)["TORCH_CUDA_ARCH_LIST"]

    modules.standard()
    cluster.hardware(Machine([NvidiaDriver(), H100]), "node1")
    facts.collect(cluster)
    assert built_for() == "8.0;9.0"
    assert built_for("--partition", "first") == "9.0"
    assert built_for(launcher=("srun", "-p", "second")) == "8.0"


def test_the_partitions_facts_say_what_to_pick_for(cluster):
    facts.collect(cluster)
    facts.edit(lambda kind, system: system.update(elf_machine=183, glibc="2.28"), "node2")
    arm, x86 = (wheel(HOUSE, "torch", "2.3.0+cu121", f"cp310-cp310-linux_{machine}").name
                for machine in ("aarch64", "x86_64"))

    def picked(*options):
        job = cluster.torch_env("wheels", "--env=cu121", "--json", "--python=3.10", *options, HOUSE)
        answer = json.loads(job.stdout)
        return answer["picked"], [finding["id"] for finding in answer["findings"]]

    assert picked("--partition", "second") == ([arm], [])
    assert picked("--partition", "first") == picked() == ([x86], [])
    job = cluster.torch_env("wheels", "--env", "cu121", "--partition", "frist", HOUSE)
    assert job.code == 64 and "there is no partition 'frist'" in job.stderr, job

    next(facts.FOLDER.glob("nodes/node1@*")).unlink()
    assert picked() == ([arm], [])
    assert picked("--partition", "gpu") == ([arm], ["wheelhouse.partition"])
    assert picked("--partition", "first") == ([x86], ["wheelhouse.partition"])


def test_the_fix_for_a_missing_torch_names_the_wheelhouse_at_submission(cluster, modules):
    modules.standard()
    wheel(paths.APPS / "house", "torch", "2.3.0+cu121", cuda="12.1")
    facts.collect(cluster, 'profiles = { cu121 = { wheelhouse = "/apps/house" } }')
    python, _ = venv(cluster)
    job = cluster.srun(CU121, GPU, python, "-c", "import torch")
    cluster.assert_not_submitted(job, "/apps/house/torch-2.3.0")


def test_a_build_in_a_job_needs_no_gpu(cluster, modules):
    modules.standard()
    job = cluster.srun(paths.TORCH_ENV, "run", "--env=cu121", "--build", *PRINT_ENVIRONMENT)
    assert environment_of(job)["TORCH_CUDA_ARCH_LIST"] == "8.0"
