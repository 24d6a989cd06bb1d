"""The checks that no other test names, and what docs/building.md and docs/wheels.md promise beside them."""

import struct

import pytest

from support.manual import CPU, CU121, GPU, check, installed, venv
from support import facts, paths
from support.environments import activated, site_packages, variant
from support.files import call, write
from support.jobs import PRINT_ENVIRONMENT, PYTHON, environment_of
from support.libraries import shared_library
from support.nodes import Node, Verdict, stand_in_torch
from support.vendors import AmdDriver, two_amd_gpus
from support.wheels import PYTHON as TAG
from support.wheels import wheel

IMPORT = ("-c", "import torch")


def test_module_nearest(cluster, modules):
    modules.cuda("12.2.0")
    assert "note module.nearest" in check(cluster, "--env=cu121", "--skip=library", "true").said


def by_hand(cluster, loaded):
    return Verdict(cluster.shell(f"module load {loaded}; torch-env check --json --env=cu121 true")).said


def test_module_kept(cluster, modules):
    modules.standard()
    modules.add("nccl/2.18")
    modules.add("nccl/2.19")
    cluster.site('profiles = { cu121 = { modules = { "gcc/11.3.0", "cuda/12.1.1", "nccl/2.19" } } }')
    assert "note module.kept" in by_hand(cluster, "nccl/2.18")


def test_module_borrowed(cluster, modules):
    modules.gcc("11.3.0", family="compiler")
    modules.cuda("12.1.1")
    modules.add("intel/2023", family="compiler")
    assert "note module.borrowed" in by_hand(cluster, "intel/2023")


def test_module_compiler(cluster, modules):
    modules.gcc("14.1.0")
    modules.cuda("12.1.1")
    assert "note module.compiler" in check(cluster, "--env=cu121", "true").said


def test_package_apex_kernels(cluster):
    python, site = venv(cluster)
    installed(site, "apex", "0.1")
    assert "note package.apex-kernels" in check(cluster, python, "-c", "import apex").said


def test_python_library(cluster):
    library = shared_library(cluster.work / "gone", "libpython3.99.so.1.0")
    python = cluster.work / "python3"
    call("gcc", "-o", python, cluster.write("main.c", "int main() {}"), "-Wl,--no-as-needed", library)
    assert "error python.library" in check(cluster, python, *IMPORT).said


def test_python_launcher(cluster):
    python, site = venv(cluster, "other")
    stand_in_torch(site, "2.3.0+cpu")
    venv(cluster)
    cluster.write("other/bin/torchrun", f"#!{python}\n", 0o755)
    cluster.write("x.py", "import torch\n")
    env = activated(cluster.work / "env")
    env["PATH"] += f":{python.parent}"
    assert "warning python.launcher" in check(cluster, "torchrun", "x.py", env=env).said


@pytest.mark.parametrize("build, said", [({"hip": "6.0.1"}, "error torch.platform"),
                                         ({"cuda": "11.8", "architectures": "sm_80"}, "note torch.release")])
def test_a_torch_for_another_platform(cluster, modules, build, said):
    modules.standard()
    python, site = venv(cluster)
    stand_in_torch(site, "2.3.0", **build)
    assert said in check(cluster, "--env=cu121", python, *IMPORT).said


def test_torch_import(cluster, asset):
    env = variant(asset("site-built"), cluster.work / "env")
    write(site_packages(env) / "torch/__init__.py", "raise RuntimeError('something else')\n")
    assert "error torch.import" in check(cluster, env / "bin/python", *IMPORT).said


def test_library_own_first(cluster, modules, asset):
    modules.cuda("12.1.1")
    shared_library(modules.prefix("cuda/12.1.1") / "lib64", "libnvJitLink.so.12")
    found = check(cluster, "--env=cu121", asset("pypi-cu121") / "bin/python", *IMPORT)
    assert "note library.own-first" in found.said


def test_library_executable_stack(cluster, modules, asset):
    env = variant(asset("pypi-cu121"), cluster.work / "env")
    library = site_packages(env) / "torch/lib/libtorch_global_deps.so"
    data = bytearray(library.read_bytes())
    struct.pack_into("<I", data, data.index(struct.pack("<II", 0x6474E551, 6)) + 4, 7)
    write(library, bytes(data), 0o755)
    facts.collect(cluster)
    facts.edit(lambda kind, system: system.update(glibc="2.41"))
    found = check(cluster, "--partition=gpu", "--env=cpu", env / "bin/python", *IMPORT)
    assert "library.executable-stack" in found.findings, (found.job, list(facts.read("node1")[1]))


def wheels(cluster, *arguments):
    return Verdict(cluster.torch_env("wheels", "--json", "--env=cpu", *arguments, "house"))


def test_wheelhouse_empty_and_no_fit(cluster):
    wheel(cluster.work / "house/below", "torch", "2.3.0+cpu")
    assert wheels(cluster).said == "error wheelhouse.empty"
    wheel(cluster.work / "house", "torch", "2.3.0+cpu", "cp27-cp27m-linux_x86_64")
    assert wheels(cluster).said == "error wheelhouse.no-fit"


def test_wheelhouse_other_machine(cluster):
    wheel(cluster.work / "house", "torch", "2.3.0+cpu", f"{TAG}-{TAG}-linux_aarch64")
    found = wheels(cluster, "--machine=aarch64", f"--python={PYTHON}")
    assert found.said == "warning wheelhouse.other-machine"


def test_wheelhouse_not_pinned(cluster):
    wheel(paths.APPS / "house", "torch", "2.3.0+cpu")
    cluster.site('profiles = { cpu = { wheelhouse = "/apps/house" } }')
    job = cluster.shell("ulimit -f 0; trap '' XFSZ; torch-env run --json --env=cpu true")
    assert "warning wheelhouse.not-pinned" in Verdict(job).said


def test_skipping_the_pin_leaves_pip_alone(cluster):
    wheel(paths.APPS / "house", "torch", "2.3.0+cpu")
    cluster.site('profiles = { cpu = { wheelhouse = "/apps/house" } }')
    assert {"PIP_CONSTRAINT", "UV_CONSTRAINT"} <= set(environment_of(cluster.srun(CPU, *PRINT_ENVIRONMENT)))
    skipped = cluster.srun(CPU, "--torch-skip=wheelhouse.pinned", *PRINT_ENVIRONMENT)
    assert "PIP_CONSTRAINT" not in environment_of(skipped)


def test_the_fix_for_a_missing_torch_names_the_wheelhouse_at_submission(cluster, modules):
    modules.standard()
    wheel(paths.APPS / "house", "torch", "2.3.0+cu121", cuda="12.1")
    facts.collect(cluster, 'profiles = { cu121 = { wheelhouse = "/apps/house" } }')
    python, _ = venv(cluster)
    job = cluster.srun(CU121, GPU, python, *IMPORT)
    cluster.assert_not_submitted(job, "/apps/house/torch-2.3.0")


def test_build_settings(cluster, modules):
    modules.standard()
    found = check(cluster, "--env=cu121", "--build")
    assert {"cuda_home", "cc", "cxx", "cudnn_home", "cudnn_root", "force_cuda"} <= set(
        found.findings["build.settings"]["evidence"])


def test_a_rocm_build_gets_its_architectures(cluster):
    node = Node(cluster, [AmdDriver(), *two_amd_gpus()])
    found = environment_of(node.run("run", "--env=amd", "--build", *PRINT_ENVIRONMENT))
    assert found["PYTORCH_ROCM_ARCH"].startswith("gfx")


def test_a_build_under_an_image_gets_only_the_architectures(cluster, modules):
    modules.standard()
    cluster.site('profiles = { ngc = { cuda = "12.3", image = "/apps/x.sif" } }')
    found = check(cluster, "--env=ngc", "--build", "--skip=container", env={"SLURMD_NODENAME": "node1",
                                                                            "SLURM_JOB_ID": "7"})
    assert set(found.findings["build.settings"]["evidence"]) == {"torch_cuda_arch_list", "force_cuda"}


def test_a_build_in_a_job_needs_no_gpu(cluster, modules):
    modules.standard()
    job = cluster.srun(paths.TORCH_ENV, "run", "--env=cu121", "--build", *PRINT_ENVIRONMENT)
    assert environment_of(job)["TORCH_CUDA_ARCH_LIST"] == "8.0"


def test_a_users_variable_outlasts_a_swap_of_their_module(cluster, modules):
    modules.standard()
    modules.cuda("11.8.0")
    modules.gcc("11.3.0", env={"CC": "module-gcc", "CXX": "module-g++"})
    job = cluster.shell("module load cuda/11.8.0; CC=/apps/gcc/11.3.0/bin/gcc "
                        "torch-env run --env=cu121 --build --mode=warn env -0")
    assert environment_of(job)["CC"] == "/apps/gcc/11.3.0/bin/gcc"


def test_an_unsupported_compiler_can_be_allowed(cluster, modules):
    modules.standard()
    modules.gcc("14.1.0")
    env = {"CXX": modules.prefix("gcc/14.1.0") / "bin/g++"}
    assert "error build.gcc-too-new" in check(cluster, "--env=cu121", "--build", env=env).said
    env["NVCC_APPEND_FLAGS"] = "-allow-unsupported-compiler"
    assert "gcc-too-new" not in check(cluster, "--env=cu121", "--build", env=env).said


def test_an_image_may_differ_by_partition(cluster):
    cluster.site('profiles = { box = { cpu = true, image = "/apps/a.sif", '
                 'partitions = { second = { image = "/apps/b.sif" } } } }')
    job = cluster.srun("--torch-env=box", "--torch-skip=container", "-p", "second", *PRINT_ENVIRONMENT)
    assert environment_of(job)["TORCH_ENV_IMAGE"] == "/apps/b.sif"
