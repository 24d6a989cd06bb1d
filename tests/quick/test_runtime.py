"""The vendor's runtime has the last word before a refusal. The runtimes are stand-ins."""

import json
from dataclasses import replace

import pytest

from support import vendors
from support.cases import Case, cases
from support.files import write
from support.hardware import NvidiaDriver, two_gpus
from support.manual import venv
from support.nodes import NOT_THE_NODE, PROFILES, Node, Verdict, in_step, stand_in_torch
from support.runtimes import ASCENDCL, CRASH, HIP, Runtime
from support.tiny_torch import global_deps, tiny_torch

GPUS = [NvidiaDriver(), *two_gpus()]
HIDDEN = {"CUDA_VISIBLE_DEVICES": "7"}
NO_DEVICE = Runtime(error=100)


def check(host, profile, *command, env=None, options=()):
    """On the site's own node: with --sysroot the files are another's, and no runtime is asked."""
    host.site(PROFILES)
    return Verdict(host.torch_env("check", "--json", "--env", profile, "--skip", NOT_THE_NODE, *options, "--",
                                  *(command or ["true"]), env={"ASKED": host.work / "asked", **(env or {})}))


def judge(host, runtime=Runtime(), parts=GPUS, env=None, architectures="sm_80", own=None, options=()):
    """`own` is the release of a libcuda on the job's search path."""
    python, site = venv(host)
    stand_in_torch(site, "2.3.0+cu121", cuda="12.1", architectures=architectures)
    host.hardware([*parts, runtime])
    path = {"LD_LIBRARY_PATH": runtime.cuda(host.work / "lib", own).parent} if own else {}
    return check(host, "nvidia", python, "-c", "import torch", env={**path, **(env or {})}, options=options)


def was_asked(host):
    return (host.work / "asked").exists()


test_overruled = cases(
    judge,
    Case("note driver.overruled", {"env": HIDDEN}, shows="suggest device.hidden"),
    Case("note driver.overruled", {"parts": [vendors.unclaimed_a100()]}, shows="suggest device.no-driver"),
    Case("note driver.overruled", {"own": "470.42.01"}, shows="suggest driver.mismatch"),
    Case("note driver.overruled", {"architectures": "sm_90", "runtime": Runtime(level=90)},
         shows="suggest driver.architecture"),
)


def judge_skipping(host, **settings):
    """The finding that was to be confirmed is left out, since a case may raise only its own."""
    verdict = judge(host, **settings)
    verdict.findings.pop("device.hidden", None)
    return verdict


test_unresponsive = cases(
    judge_skipping,
    Case("warning driver.unresponsive", {"env": in_step(**HIDDEN)}, {"runtime": Runtime(first=CRASH)},
         shows="killed by signal 11", fix="--exclude=gpu01"),
)


@pytest.mark.parametrize("settings, refusal, says", [
    ({"runtime": NO_DEVICE, "env": HIDDEN}, "device.hidden", "cuInit: error 100 (CUDA_ERROR_NO_DEVICE)"),
    ({"runtime": Runtime(devices=0), "env": HIDDEN}, "device.hidden", "it counts no device"),
    ({"runtime": Runtime(error=803), "own": "470.42.01"}, "driver.mismatch", "cuInit: error 803"),
    ({"architectures": "sm_90"}, "driver.architecture", "it can use 1 device (sm_80)"),
    ({"runtime": Runtime(first=CRASH), "env": HIDDEN}, "device.hidden", "killed by signal 11"),
])
def test_a_confirmed_refusal_quotes_the_runtime(host, settings, refusal, says):
    finding = judge(host, **settings).findings[refusal]
    assert finding["severity"] == "error" and says in finding["evidence"]["runtime_says"]


@pytest.mark.parametrize("release, said", [(11040, "error driver.too-old"), (12020, "note driver.overruled")])
def test_the_library_says_which_cuda_it_serves(host, release, said):
    python, site = venv(host)
    stand_in_torch(site, "2.3.0+cu121", cuda="12.1", architectures="sm_80")
    host.hardware([NvidiaDriver("470.57.02"), *two_gpus()])
    Runtime(release=release).cuda(host.sysroot / "usr/lib64", "470.57.02")
    assert check(host, "nvidia", python, "-c", "import torch").said == said


def test_a_stub_is_confirmed_by_its_own_error(host):
    stubs = host.work / "stubs"
    Runtime(error=34).library(stubs, "libcuda.so.1", "int cuInit() { return ERROR; }")
    finding = check(host, "nvidia", env={"LD_LIBRARY_PATH": stubs}).findings["driver.stub"]
    assert finding["evidence"]["runtime_says"] == "cuInit: error 34 (CUDA_ERROR_STUB_LIBRARY)"


@pytest.mark.parametrize("settings", [
    {}, {"parts": [*GPUS, vendors.Without("dev/nvidia-uvm")]}, {"env": HIDDEN, "options": ["--static"]},
    {"env": {"CUDA_VISIBLE_DEVICES": "-1"}}], ids=["healthy", "a warning", "static", "on CPUs"])
def test_only_a_refusal_opens_the_driver(host, settings):
    judge(host, **settings)
    assert not was_asked(host)


def test_a_copy_of_another_node_is_never_run(host):
    verdict = Node(host, [*GPUS, Runtime()]).check("nvidia", env={**HIDDEN, "ASKED": host.work / "asked"})
    assert verdict.said == "error device.hidden" and not was_asked(host)


@pytest.mark.parametrize("content", [None, "", "not a library"])
def test_with_no_runtime_to_ask_the_files_decide(host, content):
    host.hardware([*GPUS, vendors.NvidiaLibraries("535.216.03")])
    if content is not None:
        write(host.sysroot / "usr/lib64/libcuda.so.535.216.03", content)
    verdict = check(host, "nvidia", env=HIDDEN)
    assert verdict.said == "error device.hidden" and "runtime_says" not in json.dumps(verdict.findings)


def test_the_commands_of_a_script_ask_once(host):
    python, site = venv(host)
    stand_in_torch(site, "2.3.0+cu121", cuda="12.1", architectures="sm_80")
    host.hardware([vendors.unclaimed_a100(), Runtime()])
    script = host.write("job.sh", f"#!/bin/bash\n{python} -c 'import torch'\n{python} -c 'import torch, os'",
                        0o755)
    verdict = check(host, "nvidia", script)
    assert verdict.said == "note driver.overruled" and verdict.job.stdout.count("driver.overruled") == 1
    assert (host.work / "asked").read_text() == "asked\n"


@pytest.mark.parametrize("profile, parts, hidden, soname, calls, call", [
    ("amd", [vendors.AmdDriver(), *vendors.two_amd_gpus()], "ROCR_VISIBLE_DEVICES", "libamdhip64.so.6", HIP,
     "hipGetDeviceCount: error 100 (hipErrorNoDevice)"),
    ("ascend", [vendors.AscendDriver(), *vendors.two_npus()], "ASCEND_RT_VISIBLE_DEVICES", "libascendcl.so",
     ASCENDCL, "aclrtGetDeviceCount: error 100"),
], ids=["hip", "ascendcl"])
def test_the_other_vendors(host, profile, parts, hidden, soname, calls, call):
    host.hardware(parts)
    env = {hidden: "7", "LD_LIBRARY_PATH": host.work / "lib"}
    Runtime().library(host.work / "lib", soname, calls)
    assert check(host, profile, env=env).said == "note driver.overruled"
    NO_DEVICE.library(host.work / "lib", soname, calls)
    assert check(host, profile, env=env).findings["device.hidden"]["evidence"]["runtime_says"] == call


ROCM_INIT = """def initialize():
    import ctypes, os
    preload_shortnames=[
        'amdhip64',
        'miopen']
    for name in ("core/lib/libamdhip64.so.7", "libraries_gfx90X/lib/libMIOpen.so.1"):
        ctypes.CDLL(os.path.dirname(os.path.dirname(__file__)) + "/_rocm_sdk_" + name, ctypes.RTLD_GLOBAL)
"""


def test_rocm_that_comes_as_wheels_of_its_own(host):
    """Torch names no folder for those libraries: its _rocm_init has opened them before."""
    python, site = venv(host)
    torch = tiny_torch(site, "2.14.0+rocm7.14", cuda=None, hip="7.14.0", architectures="gfx90a")
    global_deps(torch, needs=["libamdhip64.so.7", "libMIOpen.so.1"])
    write(torch / "_rocm_init.py", ROCM_INIT)
    write(torch / "__init__.py",
          "from . import _rocm_init\n_rocm_init.initialize()\n" + (torch / "__init__.py").read_text())
    NO_DEVICE.library(site / "_rocm_sdk_core/lib", "libamdhip64.so.7", HIP)
    NO_DEVICE.library(site / "_rocm_sdk_libraries_gfx90X/lib", "libMIOpen.so.1", "")
    assert host.run(python, "-B", "-c", "import torch").code == 0
    by_model = Verdict(host.torch_env("check", "--json", "--static", "--", python, "-c", "import torch"))
    assert by_model.said == ""

    host.hardware([vendors.AmdDriver(), *(replace(gpu, mode=0) for gpu in vendors.two_amd_gpus())])
    verdict = check(host, "amd", python, "-c", "import torch")
    assert "hipErrorNoDevice" in verdict.findings["device.not-permitted"]["evidence"]["runtime_says"]
