"""What --build sets and what it verifies, with miniature toolkits and compilers."""

import json

import pytest

from support import facts, paths, toolkits
from support.environments import activated, site_packages
from support.files import call, write
from support.hardware import Machine, NvidiaDriver, NvidiaGpu
from support.jobs import PRINT_ENVIRONMENT, environment_of

BUILD_ONLY = ("CC", "CXX", "CUDAHOSTCXX", "NVCC_CCBIN", "TORCH_CUDA_ARCH_LIST", "FORCE_CUDA")
V100, A100, L40, H100, B200 = 0x1DB5, 0x20B0, 0x26B5, 0x2330, 0x2901


@pytest.fixture
def site(cluster, modules):
    """The cuda module sets no CUDA_HOME, and torch 2.3.0+cu121 has only the files that are read."""
    modules.gcc("11.3.0")
    modules.cuda("12.1.1", env={})
    modules.cudnn("8.9.7")
    call("/usr/bin/python3", "-m", "venv", "--without-pip", cluster.work / "env")
    packages = site_packages(cluster.work / "env")
    write(packages / "torch/__init__.py", "")
    write(packages / "torch/version.py", "__version__ = '2.3.0+cu121'\ncuda = '12.1'\n")
    write(packages / "torch/include/c10/util/C++17.h",
          "#if defined(__GNUC__) && \\\n    __GNUC__ < 9\n#error\n")
    write(packages / "torch-2.3.0.dist-info/METADATA", "Requires-Dist: nvidia-cudnn-cu12 (==8.9.2.26)\n")
    cluster.env.update(activated(cluster.work / "env"))
    return modules


def node_with(cluster, *chips):
    gpus = [NvidiaGpu(minor=n, address=f"0000:1{n}:00.0", package=0, device=chip) for n,
            chip in enumerate(chips)]
    cluster.hardware(Machine([NvidiaDriver(), *gpus]), "node1")
    return "--sysroot", cluster.sysroot("node1"), "--topology", cluster.topology("node1")


def building(cluster, *options, **keywords):
    return environment_of(
        cluster.torch_env("run", "--env", "cu121", "--build", *options, "--", *PRINT_ENVIRONMENT, **keywords))


def findings(cluster, *options, profile="cu121", **keywords):
    job = cluster.torch_env("check", "--build", "--json", *(["--env", profile] if profile else []),
                            *(options or node_with(cluster, A100)), **keywords)
    found = {one["id"]: one for one in json.loads(job.stdout)["findings"] if one["severity"] != "note"}
    assert job.code == (78 if any(one["severity"] == "error" for one in found.values()) else 0), job
    return found


def test_an_ordinary_job_gets_only_cuda_home(cluster, site):
    inside = environment_of(cluster.srun("--gres=gpu:1", "--torch-env=cu121", *PRINT_ENVIRONMENT))
    assert inside["CUDA_HOME"] == str(site.prefix("cuda/12.1.1"))
    assert not set(BUILD_ONLY) & set(inside)


def test_a_wrapper_named_nvcc_is_no_toolkit(cluster, site):
    (site.prefix("cuda/12.1.1") / "bin/nvcc").unlink()
    wrapper = cluster.write("tools/bin/nvcc", "#!/bin/sh\n", 0o755)
    job = cluster.srun("--gres=gpu:1", "--torch-env=cu121", *PRINT_ENVIRONMENT,
                       env={"PATH": f"{wrapper.parent}:/usr/bin:/bin"})
    assert "CUDA_HOME" not in environment_of(job)


def test_a_build_gets_the_profiles_tools_and_the_nodes_gpus(cluster, site):
    node = node_with(cluster, H100, A100, A100)
    inside = building(cluster, *node)
    gcc = site.prefix("gcc/11.3.0") / "bin"
    assert [inside[name] for name in BUILD_ONLY] == [f"{gcc}/gcc", *[f"{gcc}/g++"] * 3, "8.0;9.0", "1"]
    assert inside["CUDA_HOME"] == str(site.prefix("cuda/12.1.1"))
    assert inside["CUDNN_HOME"] == str(site.prefix("cudnn/8.9.7"))
    assert findings(cluster, *node) == {}


def test_the_users_own_values_stay_even_where_a_module_sets_them(cluster, site):
    site.cuda("12.1.1")
    toolkits.cuda(cluster.work / "cuda", "12.1.0")
    toolkits.gcc(cluster.work / "gcc", "10.2.0")
    own = {"CUDA_HOME": f"{cluster.work}/cuda", "CXX": f"{cluster.work}/gcc/bin/g++",
           "TORCH_CUDA_ARCH_LIST": "7.5"}
    inside = building(cluster, env=own)
    assert own.items() <= inside.items()
    assert (inside["CC"], inside["CUDAHOSTCXX"]) == (f"{cluster.work}/gcc/bin/gcc", own["CXX"])


def test_a_gcc_past_the_toolkits_limit_is_passed_over(cluster, site):
    site.gcc("13.2.0")
    cluster.site('profiles = { cu121 = { modules = { "gcc/13.2.0", "cuda/12.1.1" } } }')
    toolkits.gcc(cluster.work / "os", "12.2.0")
    inside = building(cluster, env={"PATH": f"{cluster.work}/env/bin:{cluster.work}/os/bin"})
    assert inside["CXX"] == f"{cluster.work}/os/bin/g++"


def test_a_gcc_module_is_loaded_where_no_compiler_on_path_will_do(cluster, site):
    cluster.site('profiles = { cu121 = { modules = { "cuda/12.1.1" }, glibcxx = false } }')
    toolkits.gcc(cluster.work / "old", "8.5.0")
    inside = building(cluster, env={"PATH": f"{cluster.work}/env/bin:{cluster.work}/old/bin"})
    assert inside["CC"] == str(site.prefix("gcc/11.3.0") / "bin/gcc")
    assert "gcc/11.3.0" in inside["LOADEDMODULES"]


def test_gpus_beyond_nvcc_get_ptx_and_those_before_it_a_warning(cluster, site):
    write(site.prefix("cuda/12.1.1") / "bin/nvcc",
          "#!/bin/sh\necho 'release 12.1, V12.1.105'; printf 'compute_%s\\n' 80 86 89 90\n", 0o755)
    node = node_with(cluster, V100, L40, B200)
    assert building(cluster, *node)["TORCH_CUDA_ARCH_LIST"] == "8.9;9.0+PTX"
    assert "sm_70" in findings(cluster, *node)["build.gpus"]["summary"]


@pytest.mark.parametrize("release, severity", [("11.8.0", "error"), ("12.4.1", "warning")])
def test_nvcc_is_compared_with_torchs_cuda(cluster, site, release, severity):
    toolkits.cuda(cluster.work / "cuda", release)
    finding = findings(cluster, env={"CUDA_HOME": cluster.work / "cuda"})["build.nvcc"]
    assert finding["severity"] == severity
    assert finding["summary"] == (f"nvcc is from CUDA {release[:4]}, "
                                  "and PyTorch 2.3.0+cu121 was built with CUDA 12.1")


def test_pytorchs_own_tree_is_not_held_to_the_installed_torch(cluster, site):
    toolkits.cuda(cluster.work / "cuda", "11.8.0")
    for folder in ("aten/src/ATen", "c10"):
        cluster.write(f"{folder}/CMakeLists.txt", "")
    assert findings(cluster, env={"CUDA_HOME": cluster.work / "cuda"}) == {}


@pytest.mark.parametrize("release, id", [("13.2.0", "build.gcc-too-new"), ("8.5.0", "build.gcc-too-old")])
def test_the_users_gcc_is_held_to_both_limits(cluster, site, release, id):
    toolkits.gcc(cluster.work / "gcc", release)
    own = {"CC": cluster.work / "gcc/bin/gcc"}
    found = findings(cluster, env=own)
    assert list(found) == [id] and found[id]["severity"] == "error"
    assert found[id]["fixes"][0]["command"] == "unset CC CXX CUDAHOSTCXX"
    lifted = findings(cluster, env={**own, "NVCC_APPEND_FLAGS": "-allow-unsupported-compiler"})
    assert (lifted == {}) == (id == "build.gcc-too-new")


def test_the_limit_is_the_toolkits_own_and_not_a_tables(cluster, site):
    write(site.prefix("cuda/12.1.1") / "include/crt/host_config.h", "#if __GNUC__ > 10\n#error\n#endif\n")
    assert "stops at gcc 10" in findings(cluster, env={"CC": "/usr/bin/gcc"})["build.gcc-too-new"]["summary"]


def test_missing_tools_are_named(cluster, site):
    assert "/no/g++ does not exist" in str(findings(cluster, env={"CXX": "/no/g++"})["build.no-compiler"])
    assert "/no/bin/nvcc" in str(findings(cluster, env={"CUDA_HOME": "/no"})["build.no-nvcc"])
    assert "build.no-nvcc" in findings(cluster, profile=None)


def test_the_cudnn_headers_are_looked_for_and_compared(cluster, site):
    toolkits.cudnn(cluster.work / "cudnn", "9.1.0", "12.1")
    other = findings(cluster, env={"CUDNN_HOME": cluster.work / "cudnn"})["build.cudnn-headers"]
    assert "cuDNN 9.1, and PyTorch was built with cuDNN 8.9" in other["summary"]
    (site.prefix("cudnn/8.9.7") / "include/cudnn_version.h").unlink()
    assert "nowhere" in findings(cluster)["build.cudnn-headers"]["summary"]


def test_the_partitions_facts_say_what_to_build_for(cluster, site):
    node_with(cluster, H100)
    assert findings(cluster, "--partition", "first")["build.partition"]["severity"] == "warning"
    facts.collect(cluster)
    assert building(cluster)["TORCH_CUDA_ARCH_LIST"] == "8.0;9.0"
    assert building(cluster, "--partition", "first")["TORCH_CUDA_ARCH_LIST"] == "9.0"
    job = cluster.srun("-p", "second", "torch-env", "run", "--env", "cu121", "--build", *PRINT_ENVIRONMENT)
    assert environment_of(job)["TORCH_CUDA_ARCH_LIST"] == "8.0"

    facts.edit(lambda kind, system: system.update(elf_machine=183), "node2")
    assert findings(cluster, "--partition", "first") == {}
    for profile in ("cu121", None):
        found = findings(cluster, "--partition", "second", profile=profile)
        assert "the nodes are aarch64" in found["build.architecture"]["summary"]
    assert findings(cluster, "--partition", "frist")["build.partition"]["severity"] == "error"


@pytest.mark.parametrize("own_tree", [False, True])
def test_headers_that_need_cxx20_get_gcc_11(cluster, site, own_tree):
    headers = cluster.work / "aten/src" if own_tree else site_packages(cluster.work / "env") / "torch/include"
    write(headers / "ATen/ATen.h", "#if !defined(_MSVC_LANG) && __cplusplus < 202002L\n#error\n#endif\n")
    cluster.write("c10/CMakeLists.txt", "")
    toolkits.gcc(cluster.work / "old", "10.2.0")
    cluster.site('profiles = { cu121 = { modules = { "cuda/12.1.1" }, glibcxx = false } }')
    inside = building(cluster, env={"PATH": f"{cluster.work}/env/bin:{cluster.work}/old/bin"})
    assert inside["CXX"] == str(site.prefix("gcc/11.3.0") / "bin/g++")
    assert "build.gcc-too-old" in findings(cluster, env={"CXX": cluster.work / "old/bin/g++"})


def test_asking_a_compiler_behind_ccache_writes_no_file(cluster, site):
    ccache = cluster.write("ccache", '#!/bin/sh\n[ "$CCACHE_DISABLE" ] || : >~/stats\nexec "$@"\n', 0o755)
    assert findings(cluster, env={"CXX": f"{ccache} g++"}) == {}
    assert not (paths.HOME / "stats").exists()
