"""Real builds of PyTorch and torch_npu against simulated drivers and devices."""

from dataclasses import replace

import pytest

from support import vendors
from support.hardware import Machine, NvidiaDriver, two_gpus
from support.libraries import shared_library
from support.nodes import Node
from support.vendors import AscendDriver, cann, cann_for, libcuda, two_npus

A100 = two_gpus()[0]
K80, L40, B200 = (replace(A100, device=device) for device in (0x102D, 0x26B5, 0x2901))
RTX4090 = replace(A100, device=0x2684, pci_class=0x0300, model="NVIDIA GeForce RTX 4090")


@pytest.fixture
def python(asset):
    """torch 2.3.0+cu121."""
    return asset("pypi-cu121") / "bin/python"


def check(cluster, python, driver, *gpus, env=None):
    node = Node(cluster, [NvidiaDriver(driver), *gpus])
    return node.check("nvidia", python, "-c", "import torch", env=env, skip="")


@pytest.mark.parametrize("driver, gpu, said, fix", [
    ("580.65.06", A100, "", ""),
    ("535.216.03", L40, "", ""),
    ("525.60.11", A100, "note driver.minor-version", ""),
    ("470.239.06", A100, "error driver.too-old", "cu118"),
    ("570.86.10", B200, "error driver.architecture", "cu128"),
    ("535.216.03", K80, "error driver.architecture", "cu118"),
    ("535.216.03", replace(A100, device=0x7FFF), "", ""),
])
def test_driver_and_gpu_against_the_build(cluster, python, driver, gpu, said, fix):
    verdict = check(cluster, python, driver, gpu)
    assert verdict.said == said
    assert not fix or fix in verdict.fix


def test_the_architectures_are_those_that_torch_reports(cluster, python):
    flags = cluster.run(python, "-c", "import torch; print(torch._C._cuda_getArchFlags())").stdout.strip()
    verdict = check(cluster, python, "570.86.10", two_gpus()[1], B200)
    assert verdict.said == "warning driver.architecture", "the other GPU can run it"
    assert verdict.findings["driver.architecture"]["evidence"]["built_for"] == flags


@pytest.mark.parametrize("driver, library, gpu, said", [
    ("470.239.06", "530.30.02", A100, ""),
    ("580.65.06", "530.30.02", A100, "error driver.mismatch"),
    ("470.239.06", "530.30.02", RTX4090, "error driver.mismatch"),
])
def test_cuda_compat(cluster, python, driver, library, gpu, said):
    compat = libcuda(cluster.work / "cuda/compat", library)
    assert check(cluster, python, driver, gpu, env={"LD_LIBRARY_PATH": compat}).said == said


def test_a_stub_is_refused_only_under_the_name_that_torch_opens(cluster, python):
    stub = shared_library(cluster.work / "cuda/lib64/stubs", "libcuda.so.1")
    variables = {"LD_LIBRARY_PATH": f"/opt/mine:{stub.parent}"}
    verdict = check(cluster, python, "535.216.03", A100, env=variables)
    assert (verdict.said, verdict.fix) == ("error driver.stub", "export LD_LIBRARY_PATH=/opt/mine")
    stub.replace(stub.with_name("libcuda.so"))
    assert check(cluster, python, "535.216.03", A100, env=variables).said == "warning driver.stub-on-path"


def test_the_drivers_library_is_read_and_never_loaded(cluster, python):
    folder = cluster.work / "driver"
    shared_library(folder, "libcuda.so.1", "int creat(const char *, int);\n__attribute__((constructor)) "
                   f'void loaded(void) {{ creat("{cluster.work}/loaded", 0600); }}',
                   file_name="libcuda.so.535.216.03", needs=["libc.so.6"])
    assert check(cluster, python, "535.216.03", A100, env={"LD_LIBRARY_PATH": folder}).said == ""
    assert not (cluster.work / "loaded").exists()
    cluster.run("env", f"LD_PRELOAD={folder}/libcuda.so.1", "true")
    assert (cluster.work / "loaded").exists(), "loading it would have gone unnoticed"


def test_an_old_driver_refuses_the_job_through_slurm(cluster, python):
    Node(cluster, [])
    cluster.hardware(Machine([NvidiaDriver("470.239.06"), *two_gpus()]))
    job = cluster.srun("--gres=gpu:1", "--torch-env=nvidia", python, "-c", "import torch")
    cluster.assert_refused(job, "driver.too-old")


def check_npu(cluster, python, wheel, variables):
    node = Node(cluster, [AscendDriver(), *two_npus(), vendors.bmc_video()])
    return node.check("ascend", python, "-c", "import torch, torch_npu",
                      env={"PYTHONPATH": wheel, **variables},
                      skip="package.import")  # a stand-in for CANN is not enough to import it


def test_torch_npu_without_cann_is_refused_for_the_library(cluster, python, asset):
    verdict = check_npu(cluster, python, asset("torch-npu") / "2.3.1.post2", {})
    assert "error library.missing" in verdict.said
    assert "libhccl.so" in verdict.findings["library.missing"]["summary"]
    assert verdict.fix == "--torch-env=cann8.0.rc3"


def test_torch_npu_with_a_cann_that_lacks_a_symbol_is_refused(cluster, python, asset):
    home = cann(cluster.work / "cann", "8.0.RC3")
    verdict = check_npu(cluster, python, asset("torch-npu") / "2.3.1.post2",
                        {"LD_LIBRARY_PATH": home / "lib64"})
    assert "error library.symbol" in verdict.said
    assert verdict.fix == "--torch-env=cann8.0.rc3"


def test_torch_npu_whose_libraries_resolve_may_run(cluster, python, asset):
    wheel = asset("torch-npu") / "2.3.1.post2"
    variables = cann_for(wheel, cluster.work / "cann")
    load = f"import ctypes, torch; ctypes.CDLL('{wheel}/torch_npu/lib/libtorch_npu.so')"
    loaded = cluster.run(python, "-c", load, env=variables)
    assert loaded.code == 0, loaded
    assert check_npu(cluster, python, wheel, variables).said == "warning ascend.torch-version"


def test_torch_npu_with_a_cann_that_lacks_its_runtime_is_refused(cluster, python, asset):
    wheel = asset("torch-npu") / "2.3.1.post2"
    variables = cann_for(wheel, cluster.work / "cann")
    (cluster.work / "cann/runtime").rmdir()
    assert "error ascend.toolkit" in check_npu(cluster, python, wheel, variables).said
    del variables["ASCEND_HOME_PATH"]  # without it, torch_npu does not look
    variables["ASCEND_TOOLKIT_HOME"] = cluster.work / "cann"
    assert "warning ascend.toolkit" in check_npu(cluster, python, wheel, variables).said


def test_torch_npu_for_another_torch_is_refused_once(cluster, python, asset):
    wheel = asset("torch-npu") / "2.6.0"
    verdict = check_npu(cluster, python, wheel, cann_for(wheel, cluster.work / "cann", "8.2.RC1"))
    assert verdict.said == "error torch.extension"
    assert "torch==2.6.0 --index-url https://download.pytorch.org/whl/cpu" in verdict.fix
