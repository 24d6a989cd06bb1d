"""Ascend on simulated hardware, with a miniature CANN, through Slurm."""

import subprocess

import pytest

from support import paths
from support.files import write
from support.hardware import Machine
from support.jobs import PRINT_ENVIRONMENT, environment_of
from support.nodes import PROFILES, Node
from support.vendors import ASCEND, HWHIAIUSER, AscendDriver, Without, cann, two_npus

HEALTHY = [AscendDriver(), *two_npus()]
FOR_THE_GROUP = [AscendDriver(HWHIAIUSER), *two_npus(HWHIAIUSER)]
FILTER = "ASCEND_RT_VISIBLE_DEVICES"
SHOW_FILTER = ("sh", "-c", f"echo ${{{FILTER}-unset}}")


@pytest.fixture
def npu_nodes(cluster):
    cluster.hardware(Machine(HEALTHY))
    cluster.site(PROFILES)
    return cluster


def test_the_shipped_modulefile_serves_the_profile(npu_nodes, modules):
    example = (paths.PREFIX / "share/torch-env/modulefiles/examples/cann/8.0.RC1.lua").read_text()
    home = cann(paths.APPS / "Ascend/ascend-toolkit/8.0.RC1", "8.0.RC1")
    write(modules.modulepath / "cann/8.0.RC1.lua", example.replace("/usr/local", str(paths.APPS)))
    modules.add("cann/8.0.RC3", prefix=cann(paths.APPS / "newer", "8.0.RC3"))

    job = npu_nodes.srun("--gres=npu:1", "--torch-env=cann8.0.rc1", *PRINT_ENVIRONMENT)
    environment = environment_of(job)
    assert job.stderr == "torch-env: cann8.0.rc1: loaded cann/8.0.RC1\n"
    assert (environment["ASCEND_HOME_PATH"], environment[FILTER]) == (str(home), "0")


def test_set_env_serves_a_site_with_no_module(npu_nodes):
    toolkits = npu_nodes.sysroot("node1") / ASCEND / "ascend-toolkit"
    homes = [cann(toolkits / version, version) for version in ("7.0.0", "8.0.RC1", "8.0.RC3")]
    job = npu_nodes.srun("-w", "node1", "--gres=npu:2", "--torch-env=cann8.0.rc1", *PRINT_ENVIRONMENT)
    assert environment_of(job)["ASCEND_HOME_PATH"] == str(homes[1])
    assert len(job.stderr.splitlines()) <= 1, job


def test_a_node_with_no_cann_says_so(npu_nodes):
    job = npu_nodes.srun("--gres=npu:1", "--torch-env=cann8.0.rc1", "true")
    assert job.code == 0 and "warning[ascend.toolkit]" in job.stderr, job


def test_the_filter_follows_the_allocation(npu_nodes):
    def srun(*arguments, **options):
        job = npu_nodes.srun("-w", "node1", "--torch-env=ascend", *arguments, *SHOW_FILTER, **options)
        assert job.code == 0, job
        return job

    assert srun("-n2", "--gres=npu:2").stdout.split() == ["0,1", "0,1"]
    assert srun("-n2", "--gres=npu:1").stdout.split() == ["0", "0"], "every core is not every NPU"
    whole = srun("--exclusive")
    assert whole.stdout.strip() in ("unset", "0,1") and whole.stderr == ""
    assert "warning[device.not-requested]" in srun().stderr
    mine = srun("--gres=npu:1", env={FILTER: "1"})
    assert mine.stdout == "1\n" and "warning[device.outside-allocation]" in mine.stderr


def test_a_second_job_gets_the_second_npu_or_hears_that_it_is_lost(npu_nodes):
    second = ("srun", "-w", "node1", "--gres=npu:1", "--torch-env=ascend", *SHOW_FILTER)
    with subprocess.Popen(["srun", "-w", "node1", "--gres=npu:1", "sh", "-c", "echo; read _; true"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, **npu_nodes.as_user()) as first:
        first.stdout.readline()
        assert npu_nodes.submit(*second).stdout == "1\n"
        npu_nodes.hardware(Machine([*HEALTHY, Without("dev/davinci1")]))
        lost = npu_nodes.submit(*second)
    npu_nodes.assert_refused(lost, "device.lost")
    assert "/dev/davinci1" in lost.stderr


def test_under_a_cgroup_the_filter_counts_from_zero(npu_nodes):
    npu_nodes.hardware(Machine(HEALTHY))
    (npu_nodes.sysroot("node1") / "dev/davinci0").chmod(0)
    job = npu_nodes.srun("-w", "node1", "--gres=npu:1", "--torch-env=ascend", *SHOW_FILTER)
    assert (job.stdout, job.stderr) == ("0\n", "")


def test_permissions_are_the_job_users(npu_nodes):
    npu_nodes.hardware(Machine(FOR_THE_GROUP))
    job = npu_nodes.srun("--gres=npu:1", "--torch-env=ascend", "true")
    npu_nodes.assert_refused(job, "device.not-permitted")
    assert "usermod -aG HwHiAiUser alice" in job.stderr

    npu_nodes.hardware(Machine([AscendDriver(paths.UID), *two_npus(paths.UID)]))
    assert npu_nodes.srun("--gres=npu:1", "--torch-env=ascend", "true").code == 0


def test_a_supplementary_group_is_enough(cluster):
    node = Node(cluster, FOR_THE_GROUP)
    check = [paths.TORCH_ENV, "check", *node.options, "--env", "ascend", "--", "true"]
    codes = [subprocess.run(check, **{**cluster.as_user(), "extra_groups": groups}).returncode
             for groups in ([], [HWHIAIUSER])]
    assert codes == [78, 0]
