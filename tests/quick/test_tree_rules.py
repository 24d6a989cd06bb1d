"""Choosing from a site's tree: behind gateways, one toolchain, nothing hidden, and no trace of trials."""

import pytest

from support.files import write
from support.sites import cuda, cudnn, gcc, imported_with, library, nccl
from support.small_site import CUDART, CUDNN, NCCL

NEW_LIBSTDCXX = "libstdc++.so.6 GLIBCXX_3.4.30"


@pytest.fixture
def site(small_site):
    return small_site


def test_a_toolkit_of_an_unusual_name(site):
    for version in ("11.8.0", "12.1.1"):
        site.module(f"cudatoolkit-standalone/{version}", cuda(version))
    site.torch(CUDART)
    site.assert_gets("cudatoolkit-standalone/12.1.1")


def test_a_toolkit_behind_a_gateway(site):
    site.module("fftw/3.3.10", under=site.module("modtree/cpu"))
    site.module("cuda/12.1.1", cuda("12.1.1"), under=site.module("modtree/gpu"))
    site.torch(CUDART)
    site.assert_gets("modtree/gpu cuda/12.1.1")


@pytest.mark.parametrize("place", [1, 30], ids=["oldest", "newest"])
def test_a_toolkit_behind_one_of_thirty_compilers(site, place):
    for number in range(1, 31):
        compiler = site.module(f"gcc/12.{number}.0", gcc("12.2.0"), family="compiler")
        site.module("fftw/3.3.10", under=compiler)
        if number == place:
            site.module("cuda/12.1.1", cuda("12.1.1"), under=compiler)
    site.torch(CUDART)
    site.assert_gets(f"gcc/12.{place}.0 cuda/12.1.1")


def test_the_last_of_thirty_versions_is_the_one_that_serves(site):
    site.module("cuda/12.1.1", cuda("12.1.1"))
    for number in range(1, 31):
        site.module(f"nccl/2.{number}.1", library(f"{NCCL} ncclRemovedSince" if number == 1 else NCCL))
    site.torch(CUDART, f"{NCCL} ncclRemovedSince")
    site.assert_gets("cuda/12.1.1 nccl/2.1.1")


def test_two_generations_are_not_mixed(site):
    """Only the older one has a MAGMA, so the newer one's NCCL must be left."""
    site.module("CUDA/12.1.1", cuda("12.1.1"))
    for compiler, version in (("12.3.0", "2.18.3"), ("13.2.0", "2.20.5")):
        site.module(f"GCCcore/{compiler}", gcc(compiler))
        site.module(f"NCCL/{version}-GCCcore-{compiler}-CUDA-12.1.1", nccl(version),
                    loads=[f"GCCcore/{compiler}"])
    site.module("magma/2.7.2-foss-2023a-CUDA-12.1.1", library("libmagma.so"), loads=["GCCcore/12.3.0"])
    site.torch(CUDART, NCCL, "libmagma.so", NEW_LIBSTDCXX)
    site.assert_gets("CUDA/12.1.1 NCCL/2.18.3-GCCcore-12.3.0-CUDA-12.1.1 magma/2.7.2-foss-2023a-CUDA-12.1.1")


@pytest.mark.parametrize("mine", ["12.3.0", "13.2.0"])
def test_the_generation_that_the_user_has_loaded_is_kept(site, mine):
    site.module("CUDA/12.1.1", cuda("12.1.1"))
    for compiler in ("12.3.0", "13.2.0"):
        site.module(f"GCCcore/{compiler}", gcc(compiler))
        site.module(f"NCCL/2.20.5-GCCcore-{compiler}-CUDA-12.1.1", nccl(), loads=[f"GCCcore/{compiler}"])
    site.login = f"module load GCCcore/{mine}"
    site.torch(CUDART, NCCL, NEW_LIBSTDCXX)
    site.assert_gets(f"CUDA/12.1.1 NCCL/2.20.5-GCCcore-{mine}-CUDA-12.1.1")


def test_a_version_hidden_by_a_dot(site):
    site.module("cuda/.12.1.1", cuda("12.1.1"))
    site.module("cuda/12.1.0", cuda("12.1.0"))
    site.torch(CUDART)
    site.assert_gets("cuda/12.1.0")


LUA, TCL = 'hide_version("{name}")\n', "#%Module\nhide-version {name}\n"
HIDING = {
    "modulerc": ("modulefiles/{package}/.modulerc", TCL),
    "modulerc.lua": ("modulefiles/{package}/.modulerc.lua", LUA),
    "modulerc.lua at the top": ("modulefiles/.modulerc.lua", LUA),
    "by its file": ("modulefiles/{package}/.modulerc.lua", 'hide_modulefile("{file}")\n'),
    "MODULERCFILE": ("rc.lua", LUA),
    "LMOD_PACKAGE_PATH": ("lmod/SitePackage.lua", 'require("Hook").register("isVisibleHook", function(one) '
                          'one.isVisible = one.isVisible and one.fullName ~= "{name}" end)\n'),
}


@pytest.mark.parametrize("how, package", [*((how, "cuda") for how in HIDING), ("modulerc.lua", "nccl")])
def test_a_version_hidden_by_the_site(host, site, how, package):
    site.module("cuda/12.1.0", cuda("12.1.0"))
    site.module("nccl/2.18.3", nccl("2.18.3"))
    hidden = site.module(*{"cuda": ("cuda/12.1.1", cuda("12.1.1")), "nccl": ("nccl/2.20.5", nccl())}[package])
    file, text = (part.format(package=package, name=hidden.name, file=hidden.file) for part in HIDING[how])
    write(site.root / file, text)
    if how == "MODULERCFILE":
        host.env[how] = str(site.root / file)
    elif how == "LMOD_PACKAGE_PATH":
        host.env[how] = str(site.root / "lmod")
    assert hidden.name not in host.shell("module --terse avail").stderr
    site.torch(CUDART, *([NCCL] if package == "nccl" else []))
    site.assert_gets("cuda/12.1.0 nccl/2.18.3" if package == "nccl" else "cuda/12.1.0")


@pytest.mark.parametrize("mover", ["cudnn/8.9.7", "gcc/12.3.0"])
def test_a_module_that_would_move_cuda_loses_to_one_that_does_not(site, mover):
    for version in ("12.1.1", "12.4.0"):
        site.module(f"cuda/{version}", cuda(version))
    site.module("cudnn/8.9.2", cudnn("8.9.2"))
    site.module("gcc/12.2.0", gcc("12.2.0"))
    site.module(mover, cudnn() if "cudnn" in mover else gcc("12.3.0"), loads=["cuda/12.4.0"])
    site.torch(CUDART, CUDNN, NEW_LIBSTDCXX)
    site.assert_gets("gcc/12.2.0 cuda/12.1.1 cudnn/8.9.2")


def test_where_cuda_must_move_the_line_names_the_one_that_is_loaded(site):
    for version in ("12.1.1", "12.4.0"):
        site.module(f"cuda/{version}", cuda(version))
    site.module("cudnn/8.9.7", cudnn(), body='if isloaded("cuda") then unload("cuda") end',
                loads=["cuda/12.4.0"])
    site.torch(CUDART, CUDNN)
    site.by_hand("cudnn/8.9.7")
    job = site.run()
    loaded = {name for name in imported_with(job) if name.startswith("cuda/")}
    assert len(loaded) == 1 and {name for name in site.names if f" {name}" in job.stderr} == {
        "cudnn/8.9.7", *loaded}, job


def test_a_module_that_swaps_away_what_torch_needs_is_passed_over(site):
    site.module("cuda/12.1.1", cuda("12.1.1"))
    site.module("gcc/12.2.0", gcc("12.2.0"), family="compiler")
    site.module("intel/2023.1", family="compiler")
    site.module("nccl/2.18.3", nccl("2.18.3"))
    site.module("nccl/2.20.5", nccl(), loads=["intel/2023.1"], body='conflict("gcc")')
    site.torch(CUDART, NCCL, NEW_LIBSTDCXX)
    site.assert_gets("gcc/12.2.0 cuda/12.1.1 nccl/2.18.3")


LOGGERS = {
    "a command at each load": 'local function note(line) os.execute(LOGGER .. line) end',
    "a file": 'local function note(line) local f = io.open(LOG, "a"); if f then f:write(line, "\\n"); '
              "f:close() end end",
    "commands at exit": 'require("lmod_system_execute"); local lines = {}\n'
                        "local function note(line) lines[#lines + 1] = line end\n"
                        "ExitHookA.register(function() for _, line in ipairs(lines) do\n"
                        '  lmod_system_execute(LOGGER .. line) end end)',
    "captured output": 'local function note(line) capture(LOGGER .. line) end',
}


@pytest.mark.parametrize("how", LOGGERS)
def test_only_real_loads_reach_the_usage_log(host, site, how):
    log = write(site.root / "usage.log", "", 0o666)
    logger = write(site.root / "logger", f'#!/bin/sh\necho "$1" >>{log}\n', 0o755)
    write(site.root / "lmod/SitePackage.lua", f"""local LOG, LOGGER = "{log}", "{logger} "\n{LOGGERS[how]}
        require("Hook").register("load", function(t) if mode() == "load" then note(t.modFullName) end end)""")
    host.env["LMOD_PACKAGE_PATH"] = str(site.root / "lmod")
    for version in ("11.3.0", "12.2.0"):
        compiler = site.module(f"gcc/{version}", gcc(version))
        site.module("CUDA/12", cuda("12.1.1"), under=compiler)
    site.module("cudnn/8", cudnn())
    site.module("cudnn/latest", cudnn("9.1.0"))
    site.torch(CUDART, CUDNN, NEW_LIBSTDCXX)

    right = sorted(site.by_hand("gcc/12.2.0 CUDA/12 cudnn/8"))
    assert sorted(log.read_text().split()) == right
    log.write_text("")
    site.torch_env("resolve cu121")
    site.torch_env("check --env=cu121 -- python x.py")
    assert log.read_text() == ""
    assert sorted(imported_with(site.run())) == right
    assert sorted(log.read_text().split()) == right


SPACK_TCL = """#%Module1.0
proc ModulesHelp {{ }} {{
    puts stderr {{Name   : nccl}}
}}
if {{![info exists ::env(LMOD_VERSION_MAJOR)]}} {{ module load cuda/12.1.1 }} else {{
    depends-on cuda/12.1.1 }}
set root {{{prefix}}}
prepend-path --delim {{:}} CMAKE_PREFIX_PATH [file join $root .]
"""


@pytest.mark.parametrize("text", [SPACK_TCL, 'local f = ("{prefix} "):trim()\nsetenv("NCCL_HOME", f)\n'],
                         ids=["read", "beyond the reader"])
def test_the_module_system_runs_once_unless_a_modulefile_is_beyond_the_reader(host, site, text):
    site.module("cuda/12.1.1", cuda("12.1.1"))
    site.syntax = "tcl" if text == SPACK_TCL else "lua"
    module = site.module("nccl/2.20.5", nccl())
    module.file.write_text(text.format(prefix=module.prefix))
    site.torch(CUDART, NCCL)
    job = host.shell("strace -f -e trace=execve torch-env resolve cu121 -- python x.py")
    assert job.stdout.split() == ["cuda/12.1.1", "nccl/2.20.5"], job
    assert (job.stderr.count(f'execve("{host.env["LMOD_CMD"]}"') == 1) == (text == SPACK_TCL), job


def nccl_that_loads_an_older_cuda(site):
    site.module("CUDA/12.1.1", cuda("12.1.1"))
    site.module("CUDAcore/12.0.0", cuda("12.0.0"))
    site.module("NCCL/2.16.2-CUDA-12.0.0", nccl("2.16.2"), loads=["CUDAcore/12.0.0"])
    site.torch(CUDART, NCCL)


def test_a_library_for_this_cuda_is_sought_further_than_one_that_brings_another(site):
    nccl_that_loads_an_older_cuda(site)
    site.module("NCCL/2.18.3-CUDA-12.1.1", nccl("2.18.3"), under=site.module("GCCcore/12.3.0", gcc("12.3.0")))
    site.assert_gets("CUDA/12.1.1 GCCcore/12.3.0 NCCL/2.18.3-CUDA-12.1.1")


def test_with_no_such_library_the_other_is_only_lent(site):
    nccl_that_loads_an_older_cuda(site)
    job = site.run()
    assert imported_with(job) == {"CUDA/12.1.1"} and "would bring CUDAcore/12.0.0" in job.stderr, job


def test_the_default_compiler_of_a_gateway_may_be_replaced(site):
    gateway = site.module("modtree/gpu")
    site.module("gcc/8.5.0", gcc("8.5.0"))
    site.module("gcc/12.2.0", gcc("12.2.0"))
    site.module("cuda/12.1.1", cuda("12.1.1"), under=gateway)
    gateway.command("load", "gcc/8.5.0")
    site.torch(CUDART, NEW_LIBSTDCXX)
    assert imported_with(site.run()) == {"modtree/gpu", "cuda/12.1.1", "gcc/12.2.0"}


def test_a_toolkits_old_compiler_does_not_hide_a_newer_libstdcxx(site):
    old = site.module("gcc/8.5.0", gcc("8.5.0"))
    site.module("cuda/12.1.1", cuda("12.1.1"), loads=["gcc/8.5.0"])
    site.torch(CUDART)
    job = site.torch_env("run --env=cu121 -- python -c "
                         "'import ctypes, torch; ctypes.CDLL(\"libstdc++.so.6\"); "
                         "print(open(\"/proc/self/maps\").read())'")
    assert "system/lib/libstdc++" in job.stdout and str(old.prefix) not in job.stdout, job


def test_modules_that_merely_name_their_compiler_are_not_previewed(site):
    site.module("cuda/12.1.1", cuda("12.1.1"))
    site.module("gcc/10.2.0", gcc("10.2.0"))
    for number in range(5):
        site.module(f"gcc-built-tool{number}/1/gnu-10.2.0", loads=["gcc/10.2.0"])
    job = site.host.shell("strace -f -s200 -e trace=execve -o calls torch-env resolve cu121; cat calls")
    assert "cuda/12.1.1" in job.stdout and "built-tool" not in job.stdout, job


def test_a_broken_cudnn_stops_no_script(site):
    site.module("cuda/12.1.1", cuda("12.1.1"))
    site.module("gcc/12.2.0", gcc("12.2.0"))
    site.module("cudnn/8.9.7", cudnn()).command("LmodError", "accept the licence first")
    job = site.torch_env("run --env=cu121 -- perl -e 'print 1'")
    assert job.stdout == "1" and "cudnn/8.9.7.lua" in job.stderr, job


def test_a_folder_of_modules_that_cannot_be_read_is_named(site):
    site.module("cuda/12.1.1", cuda("12.1.1"))
    site.module("nccl/2.20.5", nccl())
    site.torch(CUDART, NCCL)
    (site.modulepath / "nccl").chmod(0)
    try:
        job = site.run()
    finally:
        (site.modulepath / "nccl").chmod(0o755)
    assert job.code == 78 and "modulefiles/nccl" in job.stderr, job
