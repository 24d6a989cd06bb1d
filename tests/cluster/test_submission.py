"""The verdict before the queue: which nodes count, and what is known about the job there."""

import json
import os
import shutil

import pytest

from support import facts, paths
from support.cluster import admin
from support.environments import site_packages
from support.files import call, write
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.nodes import stand_in_torch
from support.submission import assert_silent, assert_told, offer
from support.vendors import AmdDriver, two_amd_gpus

CU121 = "--torch-env=cu121"
GPU = "--gres=gpu:1"
AMD = Machine([AmdDriver(), *two_amd_gpus()])


def confined():
    gpus = two_gpus()
    for gpu in gpus:
        gpu.mode = 0o600
    return Machine([NvidiaDriver(), *gpus])


def assert_warned(job, finding, *texts):
    assert job.code == 0 and f"warning[{finding}]" in job.stderr, job
    assert all(text in job.stderr for text in texts), job


@pytest.fixture
def features(cluster):
    def give(**by_node):
        for node, names in by_node.items():
            admin("scontrol", "update", f"NodeName={node}", "ActiveFeatures=")
            admin("scontrol", "update", f"NodeName={node}", f"AvailableFeatures={names}")
    yield give
    give(node1="", node2="")


@pytest.fixture
def project(cluster, modules):
    """A venv with no packages, and a script that needs one."""
    modules.standard()
    call("/usr/bin/python3", "-m", "venv", "--without-pip", cluster.work / "env")
    cluster.env["PATH"] = f"{cluster.work}/env/bin:{cluster.env['PATH']}"
    cluster.write("bad.py", "import absent_package\n")
    cluster.write("good.py", "print('ran')\n")
    facts.collect(cluster)


@pytest.mark.parametrize("command", [("srun", CU121, "true"), ("sbatch", CU121, "--wrap=true"),
                                     ("salloc", CU121, "srun", "true")], ids=lambda words: words[0])
def test_no_gpu_asked_where_none_is_given(cluster, command):
    cluster.hardware(confined())
    facts.collect(cluster)
    job = cluster.submit(*command)
    cluster.assert_not_submitted(job, "device.not-requested")
    assert "node[1-2]" in job.stderr and GPU in job.stderr and job.stdout == "", job


def test_the_ways_in_which_such_a_job_is_sound(cluster):
    cluster.hardware(confined())
    facts.collect(cluster)
    for option in (GPU, "--gpus=1", "--exclusive", "--gres=gpu:0", "--gres=none", "--torch-env=cpu",
                   "--torch-env=auto"):
        assert_silent(offer(cluster, option))
    assert_silent(offer(cluster, "--torch-skip=device"), "device")
    assert_silent(offer(cluster, "--torch-check=off"), "everything")
    assert_warned(offer(cluster, "--torch-check=warn"), "device.not-requested")
    assert_warned(cluster.salloc(CU121, "true"), "device.not-requested", "interactive")
    facts.site(cluster, 'profiles = { cu121 = { default_gres = "gpu:1" } }')
    job = offer(cluster)
    assert job.code == 0 and "device." not in job.stderr, job


def test_nodes_that_give_gpus_unasked(cluster):
    facts.collect(cluster)
    assert_silent(offer(cluster))


def test_a_partition_that_gives_whole_nodes(cluster):
    cluster.hardware(confined())
    cluster.slurm_conf("PartitionName=whole Nodes=node[1-2] OverSubscribe=EXCLUSIVE")
    facts.collect(cluster)
    assert_silent(offer(cluster, "--partition=whole"))


def test_a_job_submit_filter_may_add_or_reroute(cluster, modules):
    modules.standard()
    write(paths.SLURM_ETC / "job_submit.lua",
          'function slurm_job_submit(job) job.gres = "gpu:1"; job.partition = "second"\n'
          "return slurm.SUCCESS end\nfunction slurm_job_modify() return slurm.SUCCESS end\n")
    cluster.slurm_conf("JobSubmitPlugins=lua")
    cluster.hardware(Machine([]), "node1")
    facts.collect(cluster)
    job = cluster.sbatch("echo $SLURMD_NODENAME $SLURM_JOB_GPUS", CU121, "--partition=first")
    assert (job.code, job.stdout) == (0, "node2 0\n") and "device." not in job.stderr, job

    cluster.hardware(AMD, "node1")
    facts.collect(cluster)
    assert_warned(offer(cluster, GPU, "--partition=first"), "device.wrong-vendor", "job_submit")
    facts.site(cluster, "job_submit_reroutes = false")
    assert offer(cluster, GPU, "--partition=first").code == 78


def test_failing_on_some_nodes_gives_the_way_around_them(cluster, features):
    cluster.hardware(AMD, "node1")
    facts.collect(cluster)
    assert_warned(offer(cluster, GPU), "device.wrong-vendor", "--exclude=node1", "other nodes: node2")
    assert_warned(offer(cluster, GPU, "-p", "first,second"), "device.wrong-vendor", "--partition=second")
    features(node1="ib,mi250", node2="ib,a100")
    assert_warned(offer(cluster, GPU), "device.wrong-vendor", "--constraint=a100")
    assert_warned(offer(cluster, GPU, "-C", "ib"), "device.wrong-vendor", "--constraint='ib&a100'")
    for way in ("--exclude=node1", "--partition=second", "--constraint=ib&a100", "--nodelist=node2"):
        assert_silent(offer(cluster, GPU, way))
    for way in ("--exclude=node2", "--partition=first", "--constraint=mi250", "--nodelist=node1"):
        cluster.assert_not_submitted(offer(cluster, GPU, way), "device.wrong-vendor")
    assert "--partition=second" in offer(cluster, GPU, "--partition=first").stderr


def test_one_node_without_facts_prevents_a_refusal(cluster):
    cluster.hardware(AMD)
    facts.collect(cluster)
    facts.assign("node2", facts.kinds()["node2"], gathered=1000)
    assert_warned(offer(cluster, GPU), "device.wrong-vendor", "--exclude=node1")


def test_a_node_that_is_broken_now_may_be_mended(cluster):
    cluster.hardware(Machine([]))
    facts.collect(cluster)
    assert_silent(offer(cluster, GPU), "device.lost")


def test_a_doomed_program_in_every_form(cluster, project):
    script = cluster.write("job.sh", f"#!/bin/bash\n#SBATCH {CU121} {GPU}\npython $1\n")
    cluster.write("plain.sh", f"#!/bin/bash\n#SBATCH {CU121}\npython bad.py\n")
    cluster.write("sub/other.py", "import absent_package\n")
    cluster.write("direct.py", f"#!/usr/bin/env python\n#SBATCH {CU121}\nimport absent_package\n")
    for line in (f"srun {CU121} python bad.py", f"srun {CU121} -n2 bash -c 'cd sub && python other.py'",
                 f"srun {CU121} --chdir=sub python other.py", f"salloc {CU121} srun -n1 python bad.py",
                 f"sbatch {script} bad.py", f"sbatch --array=1-3 {script} bad.py", "sbatch <plain.sh",
                 "sbatch direct.py", f"sbatch {CU121} --wrap='python bad.py'",
                 "sbatch --torch-env=auto plain.sh",
                 f"sbatch {CU121} --export=ALL,NAME=bad --wrap='python $NAME.py'"):
        cluster.assert_not_submitted(cluster.shell(line), "script.import")


def test_a_healthy_job_hears_nothing_and_keeps_its_output(cluster, project):
    job = cluster.submit("sbatch", "--parsable", CU121, GPU, "--wrap=python good.py")
    assert (job.stdout, job.stderr, job.state) == (f"{job.id}\n", "", "COMPLETED"), job


def test_a_piped_script_is_checked_when_it_starts(cluster, project):
    job = cluster.submit("sbatch", CU121, GPU, "--output=log",
                         input="#!/bin/bash\ntouch began\npython bad.py\n")
    assert job.state == "FAILED", job
    assert_told(job, "python", "give sbatch a file")
    assert cluster.job_field(job.id, "ExitCode") == "78:0"
    assert "line 3 of the job script" in (cluster.work / "log").read_text()
    assert not (cluster.work / "began").exists()


@pytest.mark.parametrize("option", ["--dependency=singleton", "--begin=now+1hour", "--hold"])
def test_a_job_that_waits_is_only_warned(cluster, project, option):
    assert_warned(offer(cluster, option, wrap="python bad.py"), "script.import")


def test_what_the_nodes_may_see_differently_does_not_count(cluster, project):
    assert offer(cluster, wrap="python bad.py").code == 78
    assert_told(offer(cluster, wrap="python bad.py", env={"PYTHONPATH": "/opt/on-the-nodes"}),
                "script.import")
    assert_told(offer(cluster, wrap="/opt/on-the-nodes/bin/python bad.py"), "python.not-found")
    assert_told(offer(cluster, wrap="python /opt/on-the-nodes/train.py"), "script.missing")
    assert_told(offer(cluster, "--export=NIL", wrap="python bad.py"), "python")
    assert_told(offer(cluster, ":", "-n1", wrap="python bad.py"), "submission")
    facts.edit(lambda kind, system: kind.update(os="rocky 9.4"))
    assert_told(offer(cluster, wrap="python bad.py"), "script.import")


def test_modules_that_load_only_on_the_nodes(cluster, project, modules):
    modules.add("fussy/1", 'if not os.getenv("SLURMD_NODENAME") then LmodError("not on a login node") end\n'
                f'setenv("PYTHONPATH", "{cluster.work}/lib")')
    cluster.write("lib/absent_package.py", "")
    job = cluster.sbatch("module load fussy\npython bad.py", CU121, GPU)
    assert job.code == 0, job
    facts.site(cluster, 'profiles = { cu121 = { modules = { "fussy/1", "cuda/12.1.1", "gcc/11.3.0" } } }')
    assert cluster.srun(CU121, GPU, "python", "bad.py").code == 0


def test_a_module_that_acts_otherwise_inside_a_job(cluster, project, modules):
    modules.add("sly/1", f'if os.getenv("SLURM_JOB_ID") then setenv("PYTHONPATH", "{cluster.work}/lib") end')
    cluster.write("lib/absent_package.py", "")
    job = cluster.sbatch("module load sly\npython bad.py", CU121, GPU)
    assert job.code == 0, job


def test_a_job_that_needs_every_node_is_offered_no_way_around(cluster):
    cluster.hardware(AMD, "node1")
    facts.collect(cluster)
    job = offer(cluster, GPU, "--nodes=2")
    assert_warned(job, "device.wrong-vendor", "needs some of these nodes")
    assert "--exclude" not in job.stderr


def test_an_interpreter_for_another_architecture(cluster, project):
    (cluster.work / "own/bin").mkdir(parents=True)
    shutil.copy(os.path.realpath("/usr/bin/python3"), cluster.work / "own/bin/python")
    facts.edit(lambda kind, system: system.update(architecture="ppc64le", elf_machine=21))
    job = offer(cluster, GPU, wrap="own/bin/python good.py")
    cluster.assert_not_submitted(job, "python.cannot-execute")
    assert "ppc64le" in job.stderr
    assert_silent(offer(cluster, GPU, wrap="python good.py"), "script")  # a link to each machine's own


def stand_in_sinfo(cluster, line):
    cluster.env["PATH"] = f"{paths.APPS}/bin:{cluster.env['PATH']}"
    return write(paths.APPS / "bin/sinfo", f"#!/bin/sh\n{line}\n", 0o755)


def test_without_facts_nothing_is_asked_or_loaded(cluster, project, modules):
    modules.add("spy/1")
    spy = f'#!/bin/sh\ntouch {cluster.work}/loaded\nexec {paths.LMOD} "$@"\n'
    cluster.env["LMOD_CMD"] = str(write(paths.APPS / "lmod", spy, 0o755))
    sinfo = stand_in_sinfo(cluster, f"touch {cluster.work}/asked")
    profiles = 'profiles = { cu121 = { modules = { "spy/1" } } }'
    cluster.site(profiles)
    assert_silent(offer(cluster, wrap="python bad.py"), "submission")
    assert not (cluster.work / "asked").exists() and not (cluster.work / "loaded").exists()

    sinfo.unlink()
    facts.site(cluster, profiles)
    assert_silent(offer(cluster, GPU, wrap="hostname"))
    assert not (cluster.work / "loaded").exists()
    offer(cluster, GPU, wrap="python good.py")
    assert (cluster.work / "loaded").exists()


@pytest.mark.parametrize("sinfo", ["exit 1", "echo nonsense", "exec sleep 60", "kill -KILL $PPID"])
def test_when_our_side_fails_the_job_is_submitted_as_it_is(cluster, project, sinfo):
    facts.site(cluster, 'profiles = { cu121 = { default_gres = "gpu:1" } }')
    cluster.plugstack("optional", f"config={paths.SITE_LUA} deadline=4")
    stand_in_sinfo(cluster, sinfo)
    job = cluster.run("sbatch", "--parsable", "--hold", CU121, "--wrap=python bad.py")
    assert job.code == 0 and "script.import" not in job.stderr, job
    assert "did not add --gres=gpu:1" in job.stderr or "not checked" in job.stderr, job
    assert "TresPerNode" not in admin("scontrol", "show", "job", job.stdout.strip())


def test_check_answers_the_same_by_hand(cluster, project):
    cluster.hardware(AMD, "node1")
    facts.collect(cluster)
    cluster.write("job.sh", f"#!/bin/bash\n#SBATCH {CU121}\n#SBATCH {GPU}\npython good.py\n")

    def verdict(partition, *rest):
        job = cluster.torch_env("check", "--json", "--partition", partition, *rest)
        document = json.loads(job.stdout)
        return job.code, document["verdict"], [finding["id"] for finding in document["findings"]
                                               if finding["severity"] != "note"]

    assert verdict("first", "--", "job.sh") == (78, "fail", ["device.wrong-vendor"])
    assert verdict("gpu", "--", "job.sh") == (0, "warn", ["device.wrong-vendor"])
    assert verdict("second", "--", "job.sh") == (0, "pass", [])
    assert verdict("second", "--env", "cu121", "--", "python", "bad.py") == (78, "fail", ["script.import"])
    unknown = cluster.torch_env("check", "--partition", "gup", "--", "job.sh")
    assert unknown.code == 64 and "no partition 'gup'" in unknown.stderr, unknown


def test_a_package_that_puts_another_on_the_path(cluster, project):
    site = site_packages(cluster.work / "env")
    write(site / "tools/__init__.py", "import sys\nsys.path.append(__path__[0] + '/vendor')\n")
    write(site / "tools/vendor/bundled.py", "")
    write(site / "tools-1.dist-info/METADATA", "Name: tools\nVersion: 1\n")
    write(site / "tools-1.dist-info/RECORD", "tools/__init__.py,,\ntools/vendor/bundled.py,,\n")
    cluster.write("x.py", "import tools\nimport bundled\n")
    assert_silent(offer(cluster, GPU, wrap="python x.py"))
    cluster.write("x.py", "import tools\nimport bundled\nimport absent_package\n")
    job = offer(cluster, GPU, wrap="python x.py")
    cluster.assert_not_submitted(job, "No module named 'absent_package'")
    assert "bundled" not in job.stderr


@pytest.fixture
def cuda_torch(cluster, project):
    stand_in_torch(site_packages(cluster.work / "env"), "2.3.0+cu121", cuda="12.1", architectures="sm_80")
    cluster.write("x.py", "import torch\nprint('ran')\n")


def test_a_driver_that_was_replaced_with_no_reboot(cluster, cuda_torch):
    cluster.hardware(Machine([NvidiaDriver("470.57.02"), *two_gpus()]))
    facts.collect(cluster)
    cluster.assert_refused(cluster.sbatch("python x.py", CU121, GPU), "driver.too-old")
    cluster.hardware(Machine())
    job = cluster.sbatch("python x.py", CU121, GPU)
    assert job.stdout == "ran\n", job
    assert_warned(job, "driver.too-old", "may have changed")


def test_auto_holds_a_script_to_its_torch(cluster, cuda_torch):
    def submit(*options):
        return cluster.sbatch("python x.py", "--torch-env=auto", *options)

    cluster.hardware(confined())
    facts.collect(cluster)
    cluster.assert_not_submitted(offer(cluster, "--torch-env=auto", wrap="python x.py"),
                                 "device.not-requested")
    assert offer(cluster, "--torch-env=auto", GPU, wrap="python x.py").code == 0
    assert submit("--gres=none").stdout == "ran\n"
    cluster.site("")
    cluster.assert_refused(submit(), "device.not-requested")


@pytest.mark.parametrize("with_gpu", [False, True], ids=["no GPU", "an old driver"])
def test_a_step_that_turns_its_gpus_off(cluster, cuda_torch, with_gpu):
    cluster.hardware(Machine([NvidiaDriver("470.57.02"), *two_gpus()]) if with_gpu else confined())
    facts.collect(cluster)
    options = (CU121, GPU) if with_gpu else (CU121,)
    off = "CUDA_VISIBLE_DEVICES=-1"
    jobs = [cluster.srun(*options, "env", off, "python", "x.py"),
            cluster.sbatch(f"{off} python x.py", *options),
            cluster.sbatch("export CUDA_VISIBLE_DEVICES=\npython x.py", *options)]
    if not with_gpu:
        jobs += [cluster.srun(*options, "bash", "-c", f"{off} python x.py"),
                 cluster.sbatch(f"export {off}\nsrun python x.py", *options)]
        # Another vendor's variable turns nothing off, and neither does one that Slurm will replace.
        assert offer(cluster, wrap="HIP_VISIBLE_DEVICES=-1 python x.py").code == 78
        assert offer(cluster, wrap="python x.py", env={"CUDA_VISIBLE_DEVICES": ""}).code == 78
    for job in jobs:
        assert (job.code, job.stdout) == (0, "ran\n") and "device." not in job.stderr, job


def test_such_a_step_may_have_a_cpu_only_torch(cluster, cuda_torch):
    stand_in_torch(site_packages(cluster.work / "env"), "2.3.0+cpu")
    cluster.assert_not_submitted(cluster.srun(CU121, GPU, "python", "x.py"), "torch.cpu-only")
    assert cluster.srun(CU121, GPU, "env", "CUDA_VISIBLE_DEVICES=", "python", "x.py").stdout == "ran\n"
