"""build.*: what --build sets and what it verifies, with miniature toolkits and compilers."""

import json

import pytest

from support import toolkits
from support.cases import Case, cases
from support.environments import activated, site_packages
from support.files import write
from support.hardware import Machine, NvidiaDriver, NvidiaGpu
from support.jobs import PRINT_ENVIRONMENT, environment_of
from support.manual import check, venv
from support.nodes import Node
from support.vendors import AmdDriver, two_amd_gpus

BUILD_ONLY = ("CC", "CXX", "CUDAHOSTCXX", "NVCC_CCBIN", "TORCH_CUDA_ARCH_LIST", "FORCE_CUDA")
V100, A100, L40, H100, B200 = 0x1DB5, 0x20B0, 0x26B5, 0x2330, 0x2901


def install_torch(host):
    """2.3.0+cu121, with only the files that are read."""
    _, packages = venv(host)
    write(packages / "torch/__init__.py", "")
    write(packages / "torch/version.py", "__version__ = '2.3.0+cu121'\ncuda = '12.1'\n")
    write(packages / "torch/include/c10/util/C++17.h",
          "#if defined(__GNUC__) && \\\n    __GNUC__ < 9\n#error\n")
    write(packages / "torch-2.3.0.dist-info/METADATA", "Requires-Dist: nvidia-cudnn-cu12 (==8.9.2.26)\n")
    host.env.update(activated(host.work / "env"))


@pytest.fixture
def site(host, modules):
    """The cuda module sets no CUDA_HOME."""
    modules.gcc("11.3.0")
    modules.cuda("12.1.1", env={})
    modules.cudnn("8.9.7")
    install_torch(host)
    # By rule, a gcc is loaded only where the system's libstdc++ is too old.
    host.site('profiles = { cu121 = { modules = { "gcc/11.3.0", "cuda/12.1.1", "cudnn/8.9.7" } } }')
    return modules


def node_with(host, *chips):
    gpus = [NvidiaGpu(minor=n, address=f"0000:1{n}:00.0", package=0, device=chip) for n,
            chip in enumerate(chips)]
    host.hardware(Machine([NvidiaDriver(), *gpus]))
    return "--sysroot", host.sysroot, "--topology", host.topology


def building(host, *options, **keywords):
    return environment_of(
        host.torch_env("run", "--env", "cu121", "--build", *options, "--", *PRINT_ENVIRONMENT, **keywords))


def findings(host, *options, profile="cu121", **keywords):
    job = host.torch_env("check", "--build", "--json", *(["--env", profile] if profile else []),
                         *(options or node_with(host, A100)), **keywords)
    found = {one["id"]: one for one in json.loads(job.stdout)["findings"] if one["severity"] != "note"}
    assert job.code == (78 if any(one["severity"] == "error" for one in found.values()) else 0), job
    return found


def judge(host, build=True, cuda="12.1.1", gcc="11.3.0", cudnn="8.9.7", chip=A100, env=None, file=None):
    """Tools that the user names, against torch 2.3.0+cu121. `file` replaces one of the toolkit's."""
    install_torch(host)
    toolkits.cuda(host.apps / "other/cuda", cuda)
    toolkits.gcc(host.apps / "other/gcc", gcc)
    toolkits.gcc(host.apps / "system/gcc", "11.3.0")  # this machine's may be too new itself
    host.env["PATH"] = f"{host.apps}/system/gcc/bin:{host.env['PATH']}"
    toolkits.cudnn(host.apps / "other/cudnn", cudnn, "12.1")
    if file:
        write(host.apps / "other" / file[0], file[1], 0o755)
    own = {"CUDA_HOME": host.apps / "other/cuda", "CC": host.apps / "other/gcc/bin/gcc",
           "CUDNN_HOME": host.apps / "other/cudnn"}
    host.site("profiles = { cu121 = { modules = {} } }")
    return check(host, "--env=cu121", "--skip=library", *node_with(host, chip),
                 "--build" if build else "true", env={**own, **(env or {})})


NEW_NVCC = ("cuda/bin/nvcc",
            "#!/bin/sh\necho 'release 12.1, V12.1.105'; printf 'compute_%s\\n' 80 86 89 90\n")
ALLOWED = {"NVCC_APPEND_FLAGS": "-allow-unsupported-compiler"}

test_build = cases(
    judge,
    Case("note build.settings", {"build": True}, {"build": False}, shows="force_cuda"),
    Case("error build.no-nvcc", {"env": {"CUDA_HOME": "/no"}}, shows="/no/bin/nvcc"),
    Case("error build.nvcc", {"cuda": "11.8.0"},
         shows="nvcc is from CUDA 11.8, and PyTorch 2.3.0+cu121 was built with CUDA 12.1"),
    Case("warning build.nvcc", {"cuda": "12.4.1"}, shows="nvcc is from CUDA 12.4"),
    Case("error build.no-compiler", {"env": {"CXX": "/no/g++"}}, shows="/no/g++ does not exist"),
    Case("error build.gcc-too-new", {"gcc": "13.2.0"}, fix="unset CC CXX CUDAHOSTCXX"),
    Case("error build.gcc-too-new", {"env": None}, {"gcc": "13.2.0", "env": ALLOWED}),
    Case("error build.gcc-too-new",
         {"file": ("cuda/include/crt/host_config.h", "#if __GNUC__ > 10\n#error\n")},
         shows="stops at gcc 10"),
    Case("error build.gcc-too-old", {"gcc": "8.5.0"}, {"env": ALLOWED}, fix="unset CC CXX CUDAHOSTCXX"),
    Case("warning build.cudnn-headers", {"cudnn": "9.1.0"},
         shows="cuDNN 9.1, and PyTorch was built with cuDNN 8.9"),
    Case("warning build.cudnn-headers", {"env": {"CUDNN_HOME": None}}, shows="nowhere"),
    Case("warning build.gpus", {"chip": V100}, {"file": NEW_NVCC}, shows="sm_70"),
)


def test_an_ordinary_job_gets_only_cuda_home(host, site):
    inside = environment_of(host.torch_env("run", "--env=cu121", *PRINT_ENVIRONMENT))
    assert inside["CUDA_HOME"] == str(site.prefix("cuda/12.1.1"))
    assert not set(BUILD_ONLY) & set(inside)


def test_a_wrapper_named_nvcc_is_no_toolkit(host, site):
    (site.prefix("cuda/12.1.1") / "bin/nvcc").unlink()
    wrapper = host.write("tools/bin/nvcc", "#!/bin/sh\n", 0o755)
    job = host.torch_env("run", "--env=cu121", *PRINT_ENVIRONMENT,
                         env={"PATH": f"{wrapper.parent}:/usr/bin:/bin"})
    assert "CUDA_HOME" not in environment_of(job)


def test_a_build_gets_the_profiles_tools_and_the_nodes_gpus(host, site):
    node = node_with(host, H100, A100, A100)
    inside = building(host, *node)
    gcc = site.prefix("gcc/11.3.0") / "bin"
    assert [inside[name] for name in BUILD_ONLY] == [f"{gcc}/gcc", *[f"{gcc}/g++"] * 3, "8.0;9.0", "1"]
    assert inside["CUDA_HOME"] == str(site.prefix("cuda/12.1.1"))
    assert inside["CUDNN_HOME"] == str(site.prefix("cudnn/8.9.7"))
    assert findings(host, *node) == {}


def test_the_users_own_values_stay_even_where_a_module_sets_them(host, site):
    site.cuda("12.1.1")
    toolkits.cuda(host.work / "cuda", "12.1.0")
    toolkits.gcc(host.work / "gcc", "10.2.0")
    own = {"CUDA_HOME": f"{host.work}/cuda", "CXX": f"{host.work}/gcc/bin/g++",
           "TORCH_CUDA_ARCH_LIST": "7.5"}
    inside = building(host, env=own)
    assert own.items() <= inside.items()
    assert (inside["CC"], inside["CUDAHOSTCXX"]) == (f"{host.work}/gcc/bin/gcc", own["CXX"])


def test_a_gcc_past_the_toolkits_limit_is_passed_over(host, site):
    site.gcc("13.2.0")
    host.site('profiles = { cu121 = { modules = { "gcc/13.2.0", "cuda/12.1.1" } } }')
    toolkits.gcc(host.work / "os", "12.2.0")
    inside = building(host, env={"PATH": f"{host.work}/env/bin:{host.work}/os/bin"})
    assert inside["CXX"] == f"{host.work}/os/bin/g++"


def test_a_gcc_module_is_loaded_where_no_compiler_on_path_will_do(host, site):
    host.site('profiles = { cu121 = { modules = { "cuda/12.1.1" }, glibcxx = false } }')
    toolkits.gcc(host.work / "old", "8.5.0")
    inside = building(host, env={"PATH": f"{host.work}/env/bin:{host.work}/old/bin"})
    assert inside["CC"] == str(site.prefix("gcc/11.3.0") / "bin/gcc")
    assert "gcc/11.3.0" in inside["LOADEDMODULES"]


def test_gpus_beyond_nvcc_get_ptx(host, site):
    write(site.prefix("cuda/12.1.1") / "bin/nvcc", NEW_NVCC[1], 0o755)
    node = node_with(host, V100, L40, B200)
    assert building(host, *node)["TORCH_CUDA_ARCH_LIST"] == "8.9;9.0+PTX"


def test_pytorchs_own_tree_is_not_held_to_the_installed_torch(host, site):
    toolkits.cuda(host.apps / "other/cuda", "11.8.0")
    for folder in ("aten/src/ATen", "c10"):
        host.write(f"{folder}/CMakeLists.txt", "")
    assert findings(host, env={"CUDA_HOME": host.apps / "other/cuda"}) == {}


@pytest.mark.parametrize("own_tree", [False, True])
def test_headers_that_need_cxx20_get_gcc_11(host, site, own_tree):
    headers = host.work / "aten/src" if own_tree else site_packages(host.work / "env") / "torch/include"
    write(headers / "ATen/ATen.h", "#if !defined(_MSVC_LANG) && __cplusplus < 202002L\n#error\n#endif\n")
    host.write("c10/CMakeLists.txt", "")
    toolkits.gcc(host.apps / "other/old", "10.2.0")
    host.site('profiles = { cu121 = { modules = { "cuda/12.1.1" }, glibcxx = false } }')
    inside = building(host, env={"PATH": f"{host.work}/env/bin:{host.apps}/other/old/bin"})
    assert inside["CXX"] == str(site.prefix("gcc/11.3.0") / "bin/g++")
    assert "build.gcc-too-old" in findings(host, env={"CXX": host.apps / "other/old/bin/g++"})


def test_asking_a_compiler_behind_ccache_writes_no_file(host, site):
    ccache = write(host.apps / "ccache",
                   '#!/bin/sh\n[ "$CCACHE_DISABLE" ] || : >~/stats\nexec "$@"\n', 0o755)
    assert findings(host, env={"CXX": f"{ccache} g++"}) == {}
    assert not (host.home / "stats").exists()


def test_a_rocm_build_gets_its_architectures(host):
    node = Node(host, [AmdDriver(), *two_amd_gpus()])
    found = environment_of(node.run("run", "--env=amd", "--build", *PRINT_ENVIRONMENT))
    assert found["PYTORCH_ROCM_ARCH"].startswith("gfx")


def test_a_build_under_an_image_gets_only_the_architectures(host, modules):
    modules.standard()
    host.site('profiles = { ngc = { cuda = "12.3", image = "/apps/x.sif" } }')
    found = check(host, "--env=ngc", "--build", "--skip=container", env={"SLURMD_NODENAME": "node1",
                                                                         "SLURM_JOB_ID": "7"})
    assert set(found.findings["build.settings"]["evidence"]) == {"torch_cuda_arch_list", "force_cuda"}


def test_a_users_variable_outlasts_a_swap_of_their_module(host, modules):
    modules.standard()
    modules.cuda("11.8.0")
    host.site('profiles = { cu121 = { modules = { "gcc/11.3.0", "cuda/12.1.1" } } }')
    modules.gcc("11.3.0", env={"CC": "module-gcc", "CXX": "module-g++"})
    job = host.shell("module load cuda/11.8.0; CC=mine torch-env run --env=cu121 --build --mode=warn env -0")
    assert environment_of(job)["CC"] == "mine"
