"""Whatever the loader finds missing or too old is looked for among the modules, and no more is loaded."""

import re

import pytest

from support.files import write
from support.hardware import NvidiaDriver, NvidiaGpu
from support.sites import cuda, cudnn, gcc, library, nccl
from support.small_site import CUDART, CUDNN, NCCL, SITE_BUILT
from support.vendors import cann


@pytest.fixture
def site(small_site):
    small_site.module("cuda/12.1.1", cuda("12.1.1"))
    return small_site


# Each: what torch needs and a newer gcc has, and what the system and an older gcc have.
TOO_OLD = {
    "GLIBCXX": ("libstdc++.so.6 GLIBCXX_3.4.30", "libstdc++.so.6 GLIBCXX_3.4.29"),
    "CXXABI": ("libstdc++.so.6 GLIBCXX_3.4.30 CXXABI_1.3.15", "libstdc++.so.6 GLIBCXX_3.4.30 CXXABI_1.3.13"),
    "GOMP": ("libgomp.so.1 GOMP_4.5 GOMP_5.0", "libgomp.so.1 GOMP_4.5"),
}


@pytest.mark.parametrize("needed, older", TOO_OLD.values(), ids=TOO_OLD)
def test_a_symbol_version(site, needed, older):
    site.system(older)
    site.module("gcc/11.3.0", library(older, folder="lib64"))
    site.module("gcc/14.2.0", library(needed, folder="lib64"))
    site.torch(CUDART, needed)
    site.assert_gets("cuda/12.1.1 gcc/14.2.0")


def test_a_version_of_libgcc(site):
    needed = "libgcc_s.so.1 GCC_99.0.0"  # newer than this machine's, which other programs need
    site.module("gcc/11.3.0", gcc("11.3.0"))
    site.module("gcc/12.2.0", gcc("12.2.0"), library(needed, folder="lib64"))
    site.torch(CUDART, needed)
    site.assert_gets("cuda/12.1.1 gcc/12.2.0")


def test_a_version_that_only_a_modules_library_needs(site):
    site.system("libstdc++.so.6 GLIBCXX_3.4.30 CXXABI_1.3.13")
    site.module("nccl/2.27.5", library(NCCL, needs=["libstdc++.so.6 CXXABI_1.3.15"]))
    site.module("gcc/12.2.0", library("libstdc++.so.6 GLIBCXX_3.4.30 CXXABI_1.3.13", folder="lib64"))
    site.module("gcc/14.2.0", library("libstdc++.so.6 GLIBCXX_3.4.33 CXXABI_1.3.15", folder="lib64"))
    site.torch(CUDART, NCCL, "libstdc++.so.6 GLIBCXX_3.4.30")
    site.assert_gets("cuda/12.1.1 nccl/2.27.5 gcc/14.2.0")


def test_a_symbol_that_only_one_version_has(site):
    site.system(NCCL)
    site.module("nccl/2.16.2", library(NCCL))
    site.module("nccl/2.18.3", library(f"{NCCL} ncclCommSplit"))
    site.module("nccl/2.19.3", library(NCCL))
    site.torch(CUDART, f"{NCCL} ncclCommSplit")
    site.assert_gets("cuda/12.1.1 nccl/2.18.3")


# Each has a symbol of its own, so that a copy on this machine does not serve.
HOLDERS = {
    "cuSPARSELt/0.6.0.6-CUDA-12.1.1": ("libcusparseLt.so.0", "lib"),
    "magma/2.7.2": ("libmagma.so", "lib"),
    "imkl/2023.1.0": ("libmkl_core.so.2", "mkl/2023.1.0/lib/intel64"),
    "OpenBLAS/0.3.23": ("libopenblas.so.0", "lib"),
    "openmpi/4.1.5": ("libmpi.so.40", "lib"),
    "cray-pmi/6.1.13": ("libpmi.so.0", "lib"),
    "site-extras/3": ("libsleef.so.3", "lib"),
}


@pytest.mark.parametrize("name", HOLDERS)
def test_a_library_of_any_kind(site, name):
    for other, (soname, folder) in HOLDERS.items():
        module = site.module(other, library(f"{soname} of_the_site", folder=folder))
        module.command("prepend_path", "LD_LIBRARY_PATH", module.prefix / folder)
    site.torch(CUDART, f"{HOLDERS[name][0]} of_the_site")
    site.assert_gets(f"cuda/12.1.1 {name}")


def test_what_a_found_library_needs_is_found_too(site):
    site.module("cray-mpich/8.1.28", library("libmpi_gnu_123.so.12", needs=["libpmi.so.0 cray_pmi"]))
    site.module("cray-pmi/6.1.13", library("libpmi.so.0 cray_pmi", needs=["libpals.so.0"]))
    site.module("cray-pals/1.3.2", library("libpals.so.0"))
    site.torch(CUDART, "libmpi_gnu_123.so.12")
    site.assert_gets("cuda/12.1.1 cray-mpich/8.1.28 cray-pmi/6.1.13 cray-pals/1.3.2")


def test_the_nccl_built_for_this_cuda(site):
    for version, release in (("2.19.3", "12.1"), ("2.21.5", "11.8"), ("2.22.3", "12.6")):
        site.module(f"nccl/{version}-cuda-{release}", nccl(version, release))
    site.torch(CUDART, NCCL)
    site.assert_gets("cuda/12.1.1 nccl/2.19.3-cuda-12.1")


def test_cupti_in_a_folder_that_the_module_leaves_off_the_path(site):
    extras = site.module("cuda/12.1.1", library("libcupti.so.12", folder="extras/CUPTI/lib64")).prefix
    site.torch(CUDART, "libcupti.so.12")
    site.assert_gets("cuda/12.1.1", then=f"LD_LIBRARY_PATH+=:{extras}/extras/CUPTI/lib64")


@pytest.mark.parametrize("variable", ["NCCL_HOME", "CMAKE_PREFIX_PATH"])
def test_a_module_that_only_names_its_prefix(small_site, variable):
    toolkit = small_site.module("cuda/12.1.1", cuda("12.1.1"), only_sets=["CUDA_HOME"])
    other = small_site.module("nccl/2.20.5", nccl(), only_sets=[variable])
    small_site.torch(CUDART, NCCL)
    small_site.assert_gets("cuda/12.1.1 nccl/2.20.5",
                           then=f"LD_LIBRARY_PATH={toolkit.prefix}/lib64:{other.prefix}/lib")


def test_a_cudnn_inside_the_toolkit_is_enough(site):
    site.module("cuda/12.1.1", cudnn())
    site.module("cudnn/8.9.7", cudnn())
    site.torch(CUDART, CUDNN)
    site.assert_gets("cuda/12.1.1")


def test_a_cudnn_named_in_words(site):
    for release in ("11.8", "12.1"):
        site.module(f"vendor/cudnn-v8.9-for-cuda{release}", cudnn("8.9.7", release))
    site.torch(CUDART, CUDNN)
    site.assert_gets("cuda/12.1.1 vendor/cudnn-v8.9-for-cuda12.1")


@pytest.mark.parametrize("chip, version", [(0x1DB5, "9.10.2"), (0x20B0, "9.15.0")], ids=["V100", "A100"])
def test_the_newest_cudnn_that_the_gpu_can_use(host, site, chip, version):
    """torch rejects cuDNN 9.11 and later below sm_75."""
    host.hardware([NvidiaDriver(), NvidiaGpu(minor=0, address="0000:17:00.0", package=0, device=chip)])
    for release in ("9.10.2", "9.15.0"):
        site.module(f"cudnn/{release}", cudnn(release))
    site.torch(CUDART, "libcudnn.so.9 miniature", version="2.5.1+cu121", architectures="sm_70 sm_80")
    site.assert_gets(f"cuda/12.1.1 cudnn/{version}")


def test_nothing_is_loaded_that_torch_does_not_need(site):
    for name, part in (("gcc/12.2.0", gcc("12.2.0")), ("cudnn/8.9.7", cudnn()), ("nccl/2.20.5", nccl()),
                       ("magma/2.7.2", library("libmagma.so"))):
        site.module(name, part)
    site.torch(CUDART, NCCL)
    library(CUDNN).install(site.packages / "nvidia/all")
    site.assert_gets("cuda/12.1.1 nccl/2.20.5")


def test_a_module_that_a_later_one_makes_needless_is_left_out(site):
    site.module("openblas/0.3.23", library("libopenblas.so.0 of_the_site"))
    site.module("magma/2.7.2", library("libmagma.so"), library("libopenblas.so.0 of_the_site"))
    site.torch(CUDART, "libopenblas.so.0 of_the_site", "libmagma.so")
    site.assert_gets("cuda/12.1.1 magma/2.7.2")


def test_a_librarys_own_module_is_preferred_to_an_application_that_loads_it(site):
    site.module("nccl/2.20.5", nccl())
    site.module("fftw/3.3.10", library("libfftw3.so.3"))
    site.module("gromacs/2024.1", depends_on=["fftw/3.3.10", "nccl/2.20.5"])
    site.torch(CUDART, NCCL)
    site.assert_gets("cuda/12.1.1 nccl/2.20.5")


def test_a_pinned_profile_stays_as_pinned_and_the_fix_is_what_would_be_chosen(host, site):
    site.module("magma/2.7.2", library("libmagma.so"))
    site.module("fftw/3.3.10")
    site.torch(CUDART, "libmagma.so")
    site.by_hand("cuda/12.1.1 magma/2.7.2")
    host.site('profiles = { cu121 = { modules = { "fftw/3.3.10", "cuda/12.1.1" } } }')
    job = site.run()
    assert job.code == 78 and "module load magma/2.7.2" in job.stderr, job
    site.torch(CUDART)
    site.assert_gets("fftw/3.3.10 cuda/12.1.1")


def test_a_library_that_no_module_has_is_named(site):
    site.module("nccl/2.20.5", nccl())
    site.torch(CUDART, NCCL, "libmagma.so")
    job = site.run()
    assert job.code == 78 and "libmagma.so" in job.stderr and NCCL not in job.stderr, job


@pytest.fixture
def rivals(site):
    for name, part in (("gcc/11.3.0", gcc("11.3.0")), ("gcc/12.2.0", gcc("12.2.0")),
                       ("cuda/11.8.0", cuda("11.8.0")), ("cudnn/8.9.7", cudnn()),
                       ("cudnn/9.1.0", cudnn("9.1.0")), ("nccl/2.20.5", nccl())):
        site.module(name, part)
    site.torch(*SITE_BUILT)
    return site.by_hand("gcc/12.2.0 cuda/12.1.1 cudnn/8.9.7 nccl/2.20.5")


def test_resolve_prints_names_to_load_and_says_why_apart(host, site, rivals):
    job = site.torch_env("resolve cu121 -- python x.py")
    assert job.code == 0 and site.by_hand(" ".join(job.stdout.split())) == rivals, job
    took = dict(re.findall(r"\btook (\S+): (.+)", job.stderr))
    assert set(took) == rivals and NCCL in took["nccl/2.20.5"] and "GLIBCXX_3.4.30" in took["gcc/12.2.0"], job
    passed_over = dict(re.findall(r"\bpassed over (\S+): (.+)", job.stderr))
    assert set(passed_over) == {"gcc/11.3.0", "cuda/11.8.0", "cudnn/9.1.0"}, job


def test_resolve_gives_its_reasons_as_json(site, rivals):
    answer = site.resolve()
    assert set(answer["modules"]) == rivals
    assert {reason["module"]: reason["taken"] for reason in answer["reasons"]} == {
        name: name in rivals for name in site.names}
    assert all(reason["why"] for reason in answer["reasons"])


@pytest.mark.parametrize("place", ["nnae", "elsewhere"])
def test_cann_outside_the_usual_folder(host, small_site, place):
    """The job's answer is ASCEND_HOME_PATH, as after sourcing that set_env.sh by hand."""
    if place == "nnae":
        home = cann(host.sysroot / "usr/local/Ascend/nnae/8.0.RC1", "8.0.RC1")
    else:
        home = cann(host.sysroot / "opt/huawei/Ascend/ascend-toolkit/8.0.RC1", "8.0.RC1")
        write(host.sysroot / "etc/Ascend/ascend_cann_install.info", "Install_Path=/opt/huawei/Ascend\n")
    job = small_site.torch_env("run --env=cann8.0.rc1 --mode=off -- printenv ASCEND_HOME_PATH")
    assert job.stdout == f"{home}\n", job
