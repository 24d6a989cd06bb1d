"""Which modules a profile gets, on sites that name and arrange them in many ways."""

import json

import pytest

from support.libraries import libstdcxx


@pytest.fixture(autouse=True)
def old_libstdcxx(host):
    """As on an enterprise Linux, whatever this machine's own is."""
    host.env["LD_LIBRARY_PATH"] = str(libstdcxx(host.apps / "system", "3.4.28").parent)


def resolve(host, profile="cu121", *options, first=""):
    job = host.run("bash", "-c", f"{first}\ntorch-env resolve --json {profile} {' '.join(options)}")
    assert job.code == 0, job
    return json.loads(job.stdout)


def chosen(host, *arguments, **options):
    return sorted(resolve(host, *arguments, **options)["modules"])


# Each: (cuda, version), (cudnn, version, built for) and (gcc, version); the first of each is the right one.
FLAT_SITES = {
    "categories": ([("compilers/cuda/12.1", "12.1"), ("compilers/cuda/11.8", "11.8")],
                   [("cudnn/8.9.5.29_cuda12.x", "8.9.5", "12.2"), ("cudnn/8.8.1.3_cuda12.x", "8.8.1", "12.0"),
                    ("cudnn/8.9.7.29_cuda11.x", "8.9.7", "11.8")],
                   [("compilers/gcc/11.3.0", "11.3.0"), ("compilers/gcc/9.3.0", "9.3.0")]),
    "cudatoolkit": ([("cudatoolkit/12.1", "12.1"), ("cudatoolkit/12.10", "12.10")],
                    [("cudnn/cuda-12.x/8.9.3", "8.9.3", "12.1"), ("cudnn/cuda-11.x/8.9.7", "8.9.7", "11.8")],
                    [("gcc/12.2.0", "12.2.0"), ("gcc/13.2.0", "13.2.0"), ("fftw/gcc/12.3", "9.3.0")]),
    "easybuild": ([("CUDA/12.1.1", "12.1.1"), ("CUDA/12.1.0", "12.1.0"), ("CUDA/12.4.0", "12.4.0")],
                  [("cuDNN/8.9.2.26-CUDA-12.1.1", "8.9.2", "12.1"),
                   ("cuDNN/8.9.7.29-CUDA-12.4.0", "8.9.7", "12.4")],
                  [("GCC/12.3.0", "12.3.0"), ("GCCcore/12.3.0", "12.3.0")]),
    "spack": ([("cuda/12.1.1-gcc-11.3.1-sdqrj2e", "12.1.1"), ("cuda/11.8.0-gcc-12.1.0-aaaaaaa", "11.8.0")],
              [("cudnn/8.9.7.29-12-gcc-11.3.1-v7mrdbz", "8.9.7", "12.2"),
               ("cudnn/8.9.8.29-11-gcc-12.1.0-bbbbbbb", "8.9.8", "11.8")],
              [("gcc/11.3.1-gcc-8.5.0-ccccccc", "11.3.1")]),
    "bright": ([("cuda12.1/toolkit/12.1.1", "12.1.1"), ("cuda12.1/blas/12.1.2", "12.1.2")],
               [("cudnn8.9-cuda12.1/8.9.6.50", "8.9.6", "12.1"),
                ("cudnn8.9-cuda11.8/8.9.7.29", "8.9.7", "11.8")],
               [("gcc11/11.3.0", "11.3.0")]),
    "names that settle nothing": ([("CUDA/12", "12.1"), ("cuda/latest", "12.6"), ("cuda/12.3", "12.3")],
                                  [("cudnn/8.8", "8.8.0", "12.0"), ("cudnn/8.9.7.29-cuda", "8.9.7", "11.8")],
                                  [("GCC", "12.3.0"), ("gcc/old", "8.5.0")]),
    "an unknown category": ([("sw/cuda/12.1", "12.1"), ("openmpi/cuda-12.1/4.1.5", "12.1")],
                            [("sw/cudnn/12.1-v8.9", "8.9.0", "12.1")], [("sw/gcc/11.3.0", "11.3.0")]),
}


@pytest.mark.parametrize("style", FLAT_SITES)
def test_flat_sites(host, modules, style):
    cudas, cudnns, gccs = FLAT_SITES[style]
    for name, version in cudas:
        modules.cuda(version, name)
    for name, version, cuda in cudnns:
        modules.cudnn(version, name, cuda=cuda)
    for name, version in gccs:
        modules.gcc(version, name)
    assert chosen(host) == sorted([cudas[0][0], cudnns[0][0], gccs[0][0]])


def test_the_nearest_newer_release_of_the_same_major_comes_with_a_note(host, modules):
    for version in ("12.0.1", "12.2.0", "12.2.2", "12.4.0", "13.0.0"):
        modules.cuda(version)
    answer = resolve(host)
    assert answer["modules"] == ["cuda/12.2.2"]
    assert answer["notes"] == ["no cuda 12.1 here serves, so the newer cuda/12.2.2 is used"]


def test_a_release_that_our_tables_lack_is_a_profile_once_the_site_has_it(host, modules):
    assert "error[profile.unknown]" in host.torch_env("resolve", "cu140").stderr
    modules.cuda("14.0.0")
    assert chosen(host, "cu140") == ["cuda/14.0.0"]


def test_no_gcc_is_loaded_when_the_libstdcxx_at_hand_suffices(host, modules):
    modules.standard()
    first = f"export LD_LIBRARY_PATH={modules.prefix('gcc/11.3.0')}/lib64"
    assert chosen(host, first=first) == ["cuda/12.1.1", "cudnn/8.9.7"]


def test_where_no_gcc_suits_both_the_runtime_wins(host, modules):
    modules.cuda("11.8.0")
    for version in ("9.5.0", "12.2.0", "13.2.0"):
        modules.gcc(version)
    answer = resolve(host, "cu118")
    assert sorted(answer["modules"]) == ["cuda/11.8.0", "gcc/12.2.0"]
    assert "stops at gcc 11" in answer["notes"][0]


def test_the_toolkits_own_gcc_limit_outranks_the_table(host, modules):
    cuda = modules.cuda("12.1.1")
    header = cuda.prefix / "include/crt/host_config.h"
    header.write_text(header.read_text().replace("12", "11"))
    modules.gcc("11.3.0")
    modules.gcc("12.2.0")
    assert chosen(host) == ["cuda/12.1.1", "gcc/11.3.0"]


def test_a_gcc_whose_library_belies_its_name_is_passed_over(host, modules):
    modules.cuda("12.1.1")
    modules.gcc("12.2.0", "gcc-toolset/12", glibcxx="3.4.25")
    modules.gcc("11.3.0")
    assert chosen(host) == ["cuda/12.1.1", "gcc/11.3.0"]


def test_a_hierarchy_behind_a_base_and_a_compiler(host, modules):
    base = modules.add("StdEnv/2023")
    old, new = modules.gcc("9.5.0", under=base), modules.gcc("12.3", under=base)
    modules.cuda("11.8.0", under=old)
    cuda = modules.cuda("12.2", under=new)
    modules.cudnn("8.9", under=cuda)
    modules.cudnn("9.2.1", under=cuda)
    host.site('base = { "StdEnv/2023" }')
    assert resolve(host)["modules"] == ["StdEnv/2023", "gcc/12.3", "cuda/12.2", "cudnn/8.9"]
    listed = json.loads(host.torch_env("list", "--json").stdout)["profiles"]
    assert [profile["name"] for profile in listed] == ["cu118", "cu122", "cpu"]


def test_a_cudnn_that_loads_a_hidden_cuda_serves_for_both(host, modules):
    modules.cuda("12.1.1", "CUDA/.12.1.1")
    modules.cudnn("8.9.2", "cuDNN/8.9.2.26-CUDA-12.1.1", depends_on=["CUDA/.12.1.1"])
    assert chosen(host) == ["CUDA/.12.1.1", "cuDNN/8.9.2.26-CUDA-12.1.1"]


def test_a_toolkit_that_requires_a_compiler_gets_it(host, modules):
    modules.gcc("11.3.0")
    modules.gcc("12.2.0")
    modules.cuda("12.1.1", body='prereq("gcc/11.3.0")')
    assert resolve(host)["modules"] == ["gcc/11.3.0", "cuda/12.1.1"]


def test_a_broken_module_is_passed_over_when_another_serves(host, modules):
    modules.cuda("12.1.1", body='LmodError("being installed")')
    modules.cuda("12.1.0")
    assert chosen(host) == ["cuda/12.1.0"]


def test_modules_that_leave_the_library_path_alone_still_give_their_libraries(host, modules):
    modules.standard()
    for name in ("gcc/11.3.0", "cuda/12.1.1", "cudnn/8.9.7"):
        file = modules.modulepath / f"{name}.lua"
        file.write_text(f'prepend_path("CMAKE_PREFIX_PATH", "{host.apps}/{name}/.")')
    job = host.torch_env("run", "--env=cu121", "printenv", "LD_LIBRARY_PATH")
    assert sorted(job.stdout.strip().replace(f"{host.apps}/", "").split(":")) == [
        "cuda/12.1.1/lib64", "cudnn/8.9.7/lib", "gcc/11.3.0/lib64", "system"], job


def test_rocm_and_cann_modules(host, modules):
    for name in ("rocm/5.7.1", "rocm/6.2.2", "rocm/6.3.4-extras", "cann/8.0.RC1", "cann/8.0.RC2",
                 "cann/8.0.0"):
        modules.add(name)
    assert chosen(host, "rocm6.2") == ["rocm/6.2.2"]
    assert chosen(host, "rocm6.1") == ["rocm/6.2.2"]
    assert chosen(host, "cann8.0.rc1") == ["cann/8.0.RC1"]
    assert chosen(host, "cann8.0.rc3") == ["cann/8.0.0"]
    assert chosen(host, "cpu") == []


def test_a_site_pins_adds_and_varies_profiles(host, modules):
    modules.standard()
    modules.cuda("12.2.0")
    modules.add("arch/h100")
    host.site('''
        partitions = { second = { base = { "arch/h100" } } },
        profiles = {
            cu121 = { modules = { "gcc/11.3.0", "cuda/12.2.0" },
                      partitions = { first = { modules = { "gcc/11.3.0", "cuda/12.1.1" } } } },
            ["LLM-2026"] = { cuda = "12.1" },
        }''')
    assert resolve(host)["modules"] == ["gcc/11.3.0", "cuda/12.2.0"]
    assert resolve(host, "llm-2026")["modules"] == ["gcc/11.3.0", "cuda/12.1.1", "cudnn/8.9.7"]
    for partition, expected in (("first", "gcc/11.3.0:cuda/12.1.1"),
                                ("second", "arch/h100:gcc/11.3.0:cuda/12.2.0")):
        job = host.torch_env("run", "--env=cu121", "--partition", partition, "printenv", "LOADEDMODULES")
        assert job.stdout == f"{expected}\n", job


def test_a_site_replaces_the_rule(host, modules):
    modules.standard()
    modules.cuda("12.1.1", "nvhpc/23.5")
    host.site('''choose = function(job)
        if job.release == "12.4" then return { job.nothing.here } end
        for _, name in ipairs(job.partition == "first" and job.available or {}) do
            if name:match("^nvhpc/") then return { name } end
        end
    end''')
    assert chosen(host, "cu121", "--partition=first") == ["nvhpc/23.5"]
    assert chosen(host) == ["cuda/12.1.1", "cudnn/8.9.7", "gcc/11.3.0"]
    job = host.torch_env("resolve", "cu124")
    assert job.code == 70 and f"{host.site_lua}:3: attempt to index" in job.stderr, job


def test_a_site_teaches_the_rule_a_name(host, modules):
    modules.cuda("12.1.1", "gpu-sdk/12.1.1")
    host.site('data = { module_names = { stems = { cuda = { "gpu-sdk" } } } }')
    assert chosen(host) == ["gpu-sdk/12.1.1"]


def test_a_profile_has_its_own_base_and_glibcxx(host, modules):
    modules.standard()
    modules.gcc("9.5.0")
    modules.add("site/1")
    modules.add("own/1")
    host.site('base = { "site/1" }, profiles = { cu121 = { base = { "own/1" }, glibcxx = false } }')
    assert host.torch_env("resolve", "cu121").stdout.split() == ["own/1", "cuda/12.1.1", "cudnn/8.9.7"]


def test_choose_is_told_of_the_job(host, modules):
    modules.standard()
    modules.add("mine/1")
    host.site('choose = function(job) error(table.concat({ job.profile, job.stack, job.release, '
              'job.partition, job.glibcxx, tostring(job.cudnn), job.loaded[1], '
              '#job.available }, " ")) end')
    job = host.shell("module load mine/1; torch-env resolve --partition=first cu121")
    assert "cu121 cuda 12.1 first 3.4.29 true mine/1 4" in job.stderr, job


def test_a_modules_name_may_have_four_levels_of_folders(host, modules):
    name = "a/b/c/cuda/12.1.1"
    modules.cuda("12.1.1", name=name)
    assert name in host.torch_env("resolve", "cu121").stdout


def test_resolve_prints_modules_that_can_be_loaded_by_hand(host, modules):
    modules.standard()
    job = host.shell("module load $(torch-env resolve cu121) && echo $LOADEDMODULES")
    assert job.stdout == "gcc/11.3.0:cuda/12.1.1:cudnn/8.9.7\n", job
