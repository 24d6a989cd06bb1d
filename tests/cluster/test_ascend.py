"""Ascend on simulated hardware, with a miniature CANN and stand-ins for torch and torch_npu."""

import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from support import paths, vendors
from support.files import write
from support.hardware import Machine
from support.jobs import PRINT_ENVIRONMENT, PYTHON, environment_of
from support.libraries import shared_library
from support.nodes import PROFILES, Node, in_step, stand_in_torch, stand_in_torch_npu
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


def test_a_card_of_two_chips_keeps_both(cluster):
    cluster.write("conf/slurm.conf", "NodeName=gpu01 Gres=gpu:1\n")
    cluster.write("conf/gres.conf", "Name=gpu MultipleFiles=/dev/davinci[0-1]\n")
    variables = in_step(SLURM_STEP_GPUS="0", SLURM_CONF=str(cluster.work / "conf/slurm.conf"))
    assert Node(cluster, HEALTHY).run("run", "--env", "ascend", "--", *SHOW_FILTER,
                                      env=variables).stdout == "0,1\n"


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


def test_npus_are_known_by_pci_id_and_numbered_by_the_driver(cluster):
    compressor = replace(vendors.gaudi(), vendor=0x19E5, device=0xA250)
    bmc = replace(vendors.bmc_video(), vendor=0x19E5, device=0x1711)
    facts = Node(cluster, [*HEALTHY, compressor, bmc]).json("node")
    assert [(npu["file"], npu["address"]) for npu in facts["accelerators"]] == [
        ("/dev/davinci0", "0000:c1:00.0"), ("/dev/davinci1", "0000:01:00.0")]
    assert facts["only_on_bus"] == []
    assert (facts["drivers"]["ascend"]["version"], facts["drivers"]["ascend"]["firmware"]) == (
        "24.1.rc1", "7.1.0.6.220")


def test_ids_that_only_root_may_read_are_not_guessed(cluster):
    node = Node(cluster, [AscendDriver(), *two_npus(id_mode=0o440)])
    assert node.check("ascend").said == ""
    assert [task["devices"] for task in node.json("bind")["tasks"]] == [["/dev/davinci0"], ["/dev/davinci1"]]


@pytest.mark.parametrize("parts, variables, said", [
    (HEALTHY, {FILTER: "1"}, ""),
    (HEALTHY, {FILTER: "1,0"}, "error device.hidden"),
    (HEALTHY, {FILTER: "2"}, "error device.hidden"),
    ([replace(vendors.gaudi(), vendor=0x19E5, device=0xD801)], {}, "error device.no-driver"),
    ([AscendDriver(firmware="6.4.0.4.220"), *two_npus()], {}, "warning ascend.firmware"),
])
def test_the_node(cluster, parts, variables, said):
    assert Node(cluster, parts).check("ascend", env=variables).said == said


def judge(cluster, torch="2.2.0+cpu", npu="2.2.0", release="8.0.RC1", series="V100R001C17", env=None,
          parts=HEALTHY, **build):
    site = stand_in_torch(cluster.work / "site", torch, **build)
    if npu:
        stand_in_torch_npu(site, npu)
    home = cluster.work / "cann"
    shutil.rmtree(home, ignore_errors=True)
    cann(home, release, series)
    variables = {"PYTHONPATH": site, "ASCEND_HOME_PATH": home, "ASCEND_OPP_PATH": home / "opp", **(env or {})}
    return Node(cluster, parts).check("ascend", PYTHON, "-c", "import torch", env=variables)


CUDA_BUILD = {"torch": "2.6.0+cu124", "cuda": "12.4", "npu": "2.6.0", "release": "8.2.RC1"}
PAIRS = {
    "matched": ({}, "", ""),
    "the oldest": ({"torch": "1.8.1", "npu": "1.8.1.post2", "release": "6.3.RC2"}, "", ""),
    "a release candidate": ({"torch": "1.8.1", "npu": "1.8.1rc2", "release": "5.1.RC2"}, "", ""),
    "before torch_npu": ({"torch": "1.5.0+ascend", "npu": None}, "", ""),
    "a CANN patch": ({"torch": "2.3.1", "npu": "2.3.1", "release": "8.0.RC2.2"}, "", ""),
    "unlisted": ({"torch": "2.99.0", "npu": "2.99.0"}, "", ""),
    "a CUDA build with no GPU": (CUDA_BUILD, "note ascend.torch-build", "/whl/cpu"),
    "a CUDA build that finds a GPU": ({**CUDA_BUILD, "parts": [*HEALTHY, *Machine().parts]},
                                      "error ascend.torch-build", "torch==2.6.0"),
    "no torch_npu": ({"torch": "2.1.0", "npu": None}, "error ascend.no-torch-npu", "torch-npu==2.1.0.post4"),
    "torch upgraded": ({"torch": "2.4.0"}, "error ascend.torch-version", "torch==2.2.0"),
    "another patch": ({"torch": "2.2.2"}, "warning ascend.torch-version", "torch==2.2.0"),
    "the other ABI": ({"cxx11_abi": True}, "error ascend.cxx11-abi", "torch==2.2.0"),
    "a debug torch": ({"debug": True}, "warning ascend.debug-build", "torch==2.2.0"),
    "another CANN's post": ({"npu": "2.2.0.post2"}, "warning ascend.cann-version", "--torch-env=cann8.0.rc2"),
    "a CANN of another age": ({"series": "V100R001C23"}, "warning ascend.driver", "torch-env list"),
    "no OPP path": ({"env": {"ASCEND_OPP_PATH": None}}, "error ascend.toolkit", "cann/opp"),
}


@pytest.mark.parametrize("setup, said, fix", PAIRS.values(), ids=PAIRS)
def test_the_pairing(cluster, setup, said, fix):
    verdict = judge(cluster, **setup)
    assert verdict.said == said
    assert not said or fix in verdict.fix


def test_the_operator_compiler_needs_its_packages(cluster):
    home = cann(cluster.work / "cann", "8.0.RC2")
    compiler = write(home / "python/site-packages/tbe/__init__.py", "").parents[1]
    site = stand_in_torch_npu(stand_in_torch(cluster.work / "site", "2.3.1"), "2.3.1")
    node = Node(cluster, HEALTHY)

    def check(*path):
        return node.check("ascend", PYTHON, "-S", "-c", "import torch", env={
            "PYTHONPATH": ":".join(map(str, path)), "ASCEND_HOME_PATH": home,
            "ASCEND_OPP_PATH": home / "opp"})

    assert str(compiler) in check(site).fix
    assert "decorator" in check(site, compiler).fix
    for name in ("attrs-23.1", "decorator-5.1", "numpy-2.1.0", "psutil-5.9", "scipy-1.13", "sympy-1.12"):
        write(site / f"{name}.dist-info/METADATA", "")
    assert check(site, compiler).said == "warning ascend.numpy"
    (site / "numpy-2.1.0.dist-info").rename(site / "numpy-1.26.4.dist-info")
    assert check(site, compiler).said == ""


def test_the_toolkits_stub_driver_is_refused(cluster):
    devlib = shared_library(cluster.work / "cann/devlib", "libascend_hal.so").parent
    verdict = Node(cluster, HEALTHY).check("ascend", env={"LD_LIBRARY_PATH": devlib})
    assert (verdict.said, verdict.fix) == ("error driver.stub", "unset LD_LIBRARY_PATH")
    assert str(devlib) in json.dumps(verdict.findings)
