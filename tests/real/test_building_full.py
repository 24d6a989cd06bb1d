"""A CUDA extension is compiled by real nvcc on the login node, which has no GPU, and imported in a job."""

import json

import pytest

from support import story
from support.environments import activated

# ATen's full headers would take minutes to compile.
KERNEL = """\
#include <c10/cuda/CUDAStream.h>

__global__ void twice_kernel(float* values) { values[threadIdx.x] *= 2; }

void twice(float* values, int count, bool on_gpu) {
    if (on_gpu) {
        twice_kernel<<<1, count, 0, c10::cuda::getCurrentCUDAStream()>>>(values);
    }
    for (int i = 0; i < count && !on_gpu; ++i) {
        values[i] *= 2;
    }
}

const char* compiled_for() { return C10_STRINGIZE((__CUDA_ARCH_LIST__)); }
"""
BINDING = """\
#include <Python.h>
#include <ATen/core/Tensor.h>
#include <torch/library.h>

void twice(float* values, int count, bool on_gpu);
const char* compiled_for();

TORCH_LIBRARY(tiny, library) {
    library.def("twice", [](at::Tensor x) { twice(x.data_ptr<float>(), x.numel(), x.is_cuda()); });
}

PyMODINIT_FUNC PyInit_tiny() {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "tiny", compiled_for()};
    return PyModule_Create(&definition);
}
"""
SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(name="tiny", cmdclass={"build_ext": BuildExtension}, ext_modules=[
    CUDAExtension("tiny", ["kernel.cu", "module.cpp"], extra_compile_args={"cxx": ["-O0", "-g0"]})])
"""
USE = "import torch, tiny; x = torch.ones(2); torch.ops.tiny.twice(x); print(x.tolist(), tiny.__doc__)"
COMPILE = ("python", "setup.py", "build_ext", "--inplace")


@pytest.fixture
def project(cluster, modules, asset):
    modules.add("cuda/12.1.1", prefix=asset("cuda-compiler"))
    # torch does without this libstdc++, and what the host's g++ compiles does not.
    modules.add("gcc/12.2.0", prefix=asset("site-modules") / "gcc/12.2.0")
    cluster.site(story.SITE)
    cluster.env.update(activated(asset("pypi-cu121")))
    for name, text in (("kernel.cu", KERNEL), ("module.cpp", BINDING), ("setup.py", SETUP)):
        cluster.write(name, text)
    return "--sysroot", cluster.sysroot("node1"), "--topology", cluster.topology("node1")


def test_the_module_alone_does_not_build_on_a_login_node(cluster, project):
    job = cluster.shell(f"module load cuda; {' '.join(COMPILE)}")
    assert job.code == 1 and "IndexError" in job.stderr, job


def test_an_extension_is_built_for_the_nodes_gpus_and_runs_in_a_job(cluster, project):
    check = cluster.torch_env("check", "--env", "cu121", "--build", "--json", *project)
    assert json.loads(check.stdout)["verdict"] == "pass", check
    build = cluster.torch_env("run", "--env", "cu121", "--build", *project, "--", *COMPILE, timeout=900)
    assert build.code == 0, build
    job = cluster.srun("--torch-env=cu121", "python", "-c", USE)
    assert (job.code, job.stdout) == (0, "[2.0, 2.0] (800)\n"), job


def test_where_the_gpus_are_unknown_torchs_own_list_is_used(cluster, project):
    job = cluster.torch_env("run", "--env", "cu121", "--build", "--", "printenv", "TORCH_CUDA_ARCH_LIST")
    assert job.stdout == "5.0;6.0;7.0;7.5;8.0;8.6;9.0\n" and "GPUs are not known here" in job.stderr, job


def test_real_nvcc_refuses_the_gcc_that_the_check_refuses(cluster, project):
    # This machine's gcc, giving itself out as 13 to the check and to nvcc's header alike.
    gcc = cluster.write("gcc", '#!/bin/sh\n[ "$1" = -dumpfullversion ] && exec echo 13.2.0\n'
                               'exec /usr/bin/gcc -U__GNUC__ -D__GNUC__=13 "$@"\n', 0o755)
    nvcc = ("--", "nvcc", "-ccbin", gcc, "-E", "kernel.cu")
    run = ("run", "--env", "cu121", "--build", *project)
    refusal = cluster.torch_env(*run, *nvcc, env={"CC": gcc})
    assert refusal.code == 78, refusal
    assert "gcc 13.2.0 is too new for this nvcc, which stops at gcc 12" in refusal.stderr
    assert "unsupported GNU version" in cluster.torch_env(*run, "--skip", "build", *nvcc,
                                                          env={"CC": gcc}).stderr
