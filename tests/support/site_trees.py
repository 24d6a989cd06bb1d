"""Module trees in the shapes that computing centres publish, each with what a person would load there.

They are written from public module lists and guides, and none was compared with a live cluster. Each serves a
torch built for CUDA 12.1 that needs cuDNN 8, NCCL and the libstdc++ of gcc 12, and each has rivals for them.
"""

from dataclasses import dataclass
from typing import Callable

from .modules import Module
from .sites import Site, assert_one_true_line, by_hand, cuda, cudnn, gcc, imported_with, library, move, nccl
from .user import Job, User

UCX = library("libucp.so.0")
MPI = library("libmpi.so.40")


@dataclass
class Answer:
    """Arguments of `module load`. In `toolkit`, a `|` parts choices that are equally right."""

    everything: str
    toolkit: str
    then: str = ""  # what a person must add where the modules leave LD_LIBRARY_PATH alone
    may_lend: str = ""  # a module that would displace the user's, and so may only lend its libraries


Tree = Callable[[Site], Answer]
TREES: dict[str, Tree] = {}


def tree(function: Tree) -> Tree:
    TREES[function.__name__] = function
    return function


def assert_right_modules(job: Job, user: User, site: Site, answer: Answer, self_contained: bool) -> None:
    """A torch that brings its libraries may get the toolkit, and nothing more."""
    choices = ["", *answer.toolkit.split("|")] if self_contained else [answer.everything]
    loaded = imported_with(job)
    lent = "" if self_contained or answer.may_lend in loaded else answer.may_lend
    choices = [choice.replace(lent, "").strip() for choice in choices]
    right = [by_hand(user, site, choice, imports=False) for choice in choices]
    assert loaded in right, job
    before = by_hand(user, site, "", imports=False)
    assert_one_true_line(job, site, choices[right.index(loaded)], before, lent)


def _library_path(*modules: Module) -> str:
    folders = [str(folder) for module in modules for folder in module.prefix.glob("lib*")]
    return f"export LD_LIBRARY_PATH={':'.join(folders)}"


GENERATIONS = [("11.3.0", "11.8.0"), ("12.3.0", "12.1.1"), ("13.2.0", "12.4.0")]


@tree
def easybuild_flat(site: Site) -> Answer:
    for compiler, release in GENERATIONS:
        core, toolkit, suffix = f"GCCcore/{compiler}", f"CUDA/{release}", f"GCCcore-{compiler}-CUDA-{release}"
        site.module(core, gcc(compiler))
        site.module(f"binutils/2.40-GCCcore-{compiler}", depends_on=[core])
        site.module(f"GCC/{compiler}", depends_on=[core, f"binutils/2.40-GCCcore-{compiler}"])
        site.module(toolkit, cuda(release))
        site.module(f"cuDNN/8.9.7.29-CUDA-{release}", cudnn("8.9.7", release[:4]), depends_on=[toolkit])
        site.module(f"UCX-CUDA/1.14.1-{suffix}", UCX, depends_on=[core, toolkit])
        site.module(f"NCCL/2.20.5-{suffix}", nccl("2.20.5", release[:4]),
                    depends_on=[core, toolkit, f"UCX-CUDA/1.14.1-{suffix}"])
    return Answer("CUDA/12.1.1 cuDNN/8.9.7.29-CUDA-12.1.1 NCCL/2.20.5-GCCcore-12.3.0-CUDA-12.1.1",
                  "CUDA/12.1.1")


@tree
def easybuild_tcl_with_hidden_dependencies(site: Site) -> Answer:
    def needs(*names: str) -> str:
        return "".join(f"if {{ ![ is-loaded {name} ] }} {{ module load {name} }}\n" for name in names)

    site.syntax = "tcl"
    for compiler, release in GENERATIONS:
        core, toolkit = f"GCCcore/.{compiler}", f"CUDA/{release}"
        site.module(core, gcc(compiler), body="conflict GCCcore")
        site.module(f"GCC/{compiler}", body=needs(core))
        site.module(toolkit, cuda(release), body="conflict CUDA")
        site.module(f"cuDNN/8.9.7.29-CUDA-{release}", cudnn("8.9.7", release[:4]), body=needs(toolkit))
        site.module(f"NCCL/2.20.5-GCCcore-{compiler}-CUDA-{release}", nccl("2.20.5", release[:4]),
                    body=needs(core, toolkit))
    return Answer("CUDA/12.1.1 cuDNN/8.9.7.29-CUDA-12.1.1 NCCL/2.20.5-GCCcore-12.3.0-CUDA-12.1.1",
                  "CUDA/12.1.1")


@tree
def easybuild_hierarchy(site: Site) -> Answer:
    """CUDA and cuDNN are built with the system's toolchain, so they are in Core. NCCL is behind GCCcore."""
    for compiler, release in GENERATIONS:
        toolkit = f"CUDA/{release}"
        core = site.module(f"GCCcore/{compiler}", gcc(compiler))
        site.module("binutils/2.40", under=core)
        whole = site.module(f"GCC/{compiler}", depends_on=[core.name, "binutils/2.40"])
        site.module("OpenMPI/4.1.5", MPI, under=whole)
        site.module(toolkit, cuda(release))
        site.module(f"cuDNN/8.9.7.29-CUDA-{release}", cudnn("8.9.7", release[:4]), depends_on=[toolkit])
        site.module(f"UCX-CUDA/1.14.1-CUDA-{release}", UCX, under=core, depends_on=[toolkit])
        site.module(f"NCCL/2.20.5-CUDA-{release}", nccl("2.20.5", release[:4]), under=core,
                    depends_on=[toolkit, f"UCX-CUDA/1.14.1-CUDA-{release}"])
    return Answer("GCCcore/12.3.0 CUDA/12.1.1 cuDNN/8.9.7.29-CUDA-12.1.1 NCCL/2.20.5-CUDA-12.1.1",
                  "CUDA/12.1.1")


@tree
def easybuild_hierarchy_with_cuda_as_a_compiler(site: Site) -> Answer:
    """The older layout: a CUDA built with GCC lies behind it, and opens a level of its own."""
    for compiler, release in GENERATIONS:
        core = site.module(f"GCCcore/{compiler}", gcc(compiler))
        whole = site.module(f"GCC/{compiler}", depends_on=[core.name])
        toolkit = site.module(f"CUDA/{release}", cuda(release), under=whole)
        site.module("cuDNN/8.9.7.29", cudnn("8.9.7", release[:4]), under=toolkit)
        site.module("NCCL/2.20.5", nccl("2.20.5", release[:4]), under=toolkit)
    return Answer("GCC/12.3.0 CUDA/12.1.1 cuDNN/8.9.7.29 NCCL/2.20.5", "GCC/12.3.0 CUDA/12.1.1")


@tree
def yearly_stages(site: Site) -> Answer:
    """Names give only CUDA's major, and GCCcore is hidden."""
    for year, compiler, release in (("2024", "12.3.0", "12.1"), ("2025", "13.3.0", "12.6")):
        stage = site.module(f"Stages/{year}", body='add_property("lmod", "sticky")')
        core = site.module(f"GCCcore/.{compiler}", gcc(compiler), under=stage)
        site.module(f"GCC/{compiler}", under=stage, loads=[core.name], family="compiler")
        site.module("CUDA/12", cuda(release), under=stage)
        site.module("cuDNN/8.9.7.29-CUDA-12", cudnn("8.9.7", release), under=stage, depends_on=["CUDA/12"])
        site.module("NCCL/default-CUDA-12", nccl("2.20.5", release), under=core, depends_on=["CUDA/12"])
    site.login = "module load Stages/2024"
    return Answer("GCC/12.3.0 CUDA/12 cuDNN/8.9.7.29-CUDA-12 NCCL/default-CUDA-12", "CUDA/12")


def _spack(site: Site, library_path: bool) -> Answer:
    def sets(package: str) -> list[str]:
        return [] if library_path else ["CMAKE_PREFIX_PATH", *(["CUDA_HOME"] if package == "cuda" else [])]

    site.syntax = "tcl"
    old, new = (site.module(f"gcc/{version}-gcc-8.5.0-{digest}", gcc(version), only_sets=sets("gcc"))
                for version, digest in (("11.3.0", "k2jd7fw"), ("12.2.0", "q5xw3ab")))
    for release, built, digest in (("11.8.0", "11.3.0", "7hbn2ze"), ("12.1.1", "12.2.0", "d4rmy6c")):
        suffix = f"gcc-{built}-{digest}"
        toolkit = site.module(f"cuda/{release}-{suffix}", cuda(release), only_sets=sets("cuda"))
        rest = [site.module(name, part, only_sets=sets(name), depends_on=[toolkit.name]) for name, part in (
            (f"cudnn/8.9.7.29-{release[:2]}-{suffix}", cudnn("8.9.7", release[:4])),
            (f"nccl/2.20.5-1-{suffix}", nccl("2.20.5", release[:4])))]
    right = [new, toolkit, *rest]
    return Answer(" ".join(module.name for module in right), toolkit.name,
                  "" if library_path else _library_path(*right))


@tree
def spack(site: Site) -> Answer:
    return _spack(site, library_path=True)


@tree
def spack_without_library_path(site: Site) -> Answer:
    return _spack(site, library_path=False)


@tree
def spack_hierarchy(site: Site) -> Answer:
    """The same names lie behind two compilers, of which only one has the libstdc++."""
    for version in ("11.3.0", "12.2.0"):
        compiler = site.module(f"gcc/{version}", gcc(version), family="compiler")
        site.module("hdf5/1.14.3", under=site.module("openmpi/4.1.6", MPI, under=compiler, family="mpi"))
        for release in ("11.8.0", "12.1.1"):
            toolkit = site.module(f"cuda/{release}", cuda(release), under=compiler)
            site.module(f"cudnn/8.9.7.29-{release[:2]}", cudnn("8.9.7", release[:4]), under=compiler,
                        depends_on=[toolkit.name])
        site.module("nccl/2.20.5-1", nccl(), under=compiler, depends_on=["cuda/12.1.1"])
    return Answer("gcc/12.2.0 cuda/12.1.1 cudnn/8.9.7.29-12 nccl/2.20.5-1",
                  "gcc/12.2.0 cuda/12.1.1|gcc/11.3.0 cuda/12.1.1")


def _cray(site: Site) -> None:
    site.module("craype/2.7.30")
    for version in ("10.3.0", "11.2.0", "12.2.0"):
        compiler = site.module(f"gcc/{version}", gcc(version).at("snos"), family="compiler")
        compiler.command("prepend_path", "LD_LIBRARY_PATH", compiler.prefix / "snos/lib64")
        site.module("cray-mpich/8.1.28", library("libmpi_gnu.so.12"), under=compiler)
    site.module("cce/17.0.0", library("libcraymath.so.1"), family="compiler")
    site.module("PrgEnv-cray/8.5.0", family="PrgEnv", loads=["cce/17.0.0", "craype"])
    site.module("PrgEnv-gnu/8.5.0", family="PrgEnv", loads=["gcc/11.2.0", "craype", "cray-mpich"])
    site.login = "module load PrgEnv-gnu"


@tree
def cray(site: Site) -> Answer:
    """The login's gcc is too old. The toolkit is cut from the HPC SDK, whose math libraries lie apart."""
    _cray(site)
    for release in ("11.7", "12.1"):
        toolkit = site.module(f"cudatoolkit/{release}", cuda(release).at(f"cuda/{release}"))
        home = toolkit.prefix / "cuda" / release
        toolkit.command("setenv", "CUDA_HOME", home)
        math = move(home / "lib64", "libcu[bfrs]*", toolkit.prefix / "math_libs" / release / "lib64")
        for folder in (home / "lib64", math):
            toolkit.command("prepend_path", "LD_LIBRARY_PATH", folder)
        site.module(f"cudnn/8.9.7_cuda{release[:2]}", cudnn("8.9.7", release))
    site.module("cudnn/9.1.0", cudnn("9.1.0"))
    site.module("nccl/2.15.5-ofi", nccl("2.15.5", "11.7"), depends_on=["cudatoolkit/11.7"])
    site.module("nccl/2.20.5", nccl(), depends_on=["cudatoolkit/12.1"])
    return Answer("gcc/12.2.0 cudatoolkit/12.1 cudnn/8.9.7_cuda12 nccl/2.20.5", "cudatoolkit/12.1",
                  may_lend="gcc/12.2.0")


@tree
def cray_with_a_standalone_toolkit(site: Site) -> Answer:
    _cray(site)
    for release in ("11.8.0", "12.1.1", "12.4.0"):
        site.module(f"cudatoolkit-standalone/{release}", cuda(release))
    site.module("cudnn/8.9.7", cudnn())
    site.module("nccl/2.20.5", nccl())
    return Answer("gcc/12.2.0 cudatoolkit-standalone/12.1.1 cudnn/8.9.7 nccl/2.20.5",
                  "cudatoolkit-standalone/12.1.1", may_lend="gcc/12.2.0")


@tree
def bright(site: Site) -> Answer:
    """The release is part of the name, and blas and fft are modules that point into the toolkit."""
    site.syntax = "tcl"
    shared = site.module("shared")
    for version in ("11.3.0", "12.2.0"):
        site.module(f"gcc{version[:2]}/{version}", gcc(version), under=shared)
    for release, full in (("11.8", "11.8.0"), ("12.1", "12.1.1")):
        toolkit = site.module(f"cuda{release}/toolkit/{full}", cuda(full), under=shared)
        for piece in ("blas", "fft"):
            site.module(f"cuda{release}/{piece}/{full}", under=shared).command(
                "prepend_path", "LD_LIBRARY_PATH", toolkit.prefix / "lib64")
        site.module(f"cudnn8.9-cuda{release}/8.9.7.29", cudnn("8.9.7", release), under=shared)
        site.module(f"nccl2-cuda{release}-gcc12/2.20.5", nccl("2.20.5", release), under=shared,
                    loads=[toolkit.name])
    site.login = "module load shared"
    return Answer("gcc12/12.2.0 cuda12.1/toolkit/12.1.1 cudnn8.9-cuda12.1/8.9.7.29 "
                  "nccl2-cuda12.1-gcc12/2.20.5", "cuda12.1/toolkit/12.1.1")


@tree
def gateway(site: Site) -> Answer:
    """No CUDA is in sight until a module that holds nothing is loaded."""
    site.module("gcc/12.2.0", gcc("12.2.0"), under=site.module("modtree/cpu", family="modtree"))
    gpu = site.module("modtree/gpu", family="modtree")
    for version in ("10.2.0", "12.2.0"):
        site.module(f"gcc/{version}", gcc(version), under=gpu)
    for release in ("11.8.0", "12.1.1"):
        site.module(f"cuda/{release}", cuda(release), under=gpu)
        site.module(f"cudnn/cuda-{release[:4]}_8.9", cudnn("8.9.7", release[:4]), under=gpu)
        site.module(f"nccl/cuda-{release[:4]}_2.20.5", nccl("2.20.5", release[:4]), under=gpu)
    return Answer("modtree/gpu gcc/12.2.0 cuda/12.1.1 cudnn/cuda-12.1_8.9 nccl/cuda-12.1_2.20.5",
                  "modtree/gpu cuda/12.1.1")


@tree
def nvhpc(site: Site) -> Answer:
    """The only CUDA and NCCL are those inside the HPC SDK, whose version is a date."""
    site.syntax = "tcl"
    for date, release in (("22.11", "11.8"), ("23.5", "12.1"), ("24.5", "12.4")):
        sdk = site.module(f"nvhpc/{date}", cuda(release).at("cuda"),
                          nccl("2.20.5", release).at("comm_libs/nccl"), body="conflict nvhpc")
        move(sdk.prefix / "cuda/lib64", "libcu[bfrs]*", sdk.prefix / "math_libs/lib64")
        sdk.command("setenv", "NVHPC_ROOT", sdk.prefix)
        sdk.command("prepend_path", "PATH", sdk.prefix / "cuda/bin")
        for folder in ("cuda/lib64", "math_libs/lib64", "comm_libs/nccl/lib"):
            sdk.command("prepend_path", "LD_LIBRARY_PATH", sdk.prefix / folder)
    site.module("gcc/12.2.0", gcc("12.2.0"))
    site.module("cudnn/8.9.7", cudnn())
    return Answer("gcc/12.2.0 nvhpc/23.5 cudnn/8.9.7", "nvhpc/23.5")


@tree
def openhpc(site: Site) -> Answer:
    """gcc is called gnu, and the login's is too old. Its MPI must follow it."""
    site.syntax = "tcl"
    for version in ("9.4.0", "12.2.0"):
        compiler = site.module(f"gnu{version.split('.')[0]}/{version}", gcc(version), family="compiler")
        site.module("openmpi4/4.1.5", MPI, under=compiler, family="MPI")
    site.module("prun/2.2")
    site.module("ohpc", loads=["prun", "gnu9", "openmpi4"])
    for release in ("11.8", "12.1"):
        site.module(f"cuda/{release}", cuda(release))
        site.module(f"cudnn/8.9.7-cuda{release[:2]}", cudnn("8.9.7", release))
        site.module(f"nccl/2.20.5-cuda{release}", nccl("2.20.5", release))
    site.login = "module load ohpc"
    return Answer("gnu12/12.2.0 cuda/12.1 cudnn/8.9.7-cuda12 nccl/2.20.5-cuda12.1", "cuda/12.1",
                  may_lend="gnu12/12.2.0")


@tree
def standard_environment(site: Site) -> Answer:
    """The site's programs have an RPATH, so no module sets LD_LIBRARY_PATH. Hidden cores hold the files."""
    standard = site.module("StdEnv/2023")
    core = site.module("gcccore/.12.3", gcc("12.3.0"), under=standard, only_sets=["EBROOTGCCCORE"])
    compiler = site.module("gcc/12.3", under=standard, depends_on=[core.name], family="compiler")
    standard.command("load", compiler.name)
    for release in ("12.6", "12.1"):
        files = site.module(f"cudacore/.{release}.1", cuda(release), under=standard,
                            only_sets=["EBROOTCUDA", "CUDA_HOME"])
        toolkit = site.module(f"cuda/{release}", under=compiler, depends_on=[files.name])
        rest = [site.module(name, part, under=toolkit, only_sets=[root, "CMAKE_PREFIX_PATH"])
                for name, part, root in (("cudnn/8.9.7.29", cudnn("8.9.7", release), "EBROOTCUDNN"),
                                         ("nccl/2.20.5", nccl("2.20.5", release), "EBROOTNCCL"))]
    site.login = "module load StdEnv/2023"
    return Answer("cuda/12.1 cudnn/8.9.7.29 nccl/2.20.5", "cuda/12.1", _library_path(core, files, *rest))


@tree
def categories_written_by_hand(site: Site) -> Answer:
    site.syntax = "tcl"
    for version in ("9.3.0", "11.3.0", "12.2.0"):
        site.module(f"compilers/gcc/{version}", gcc(version))
    for release in ("11.8", "12.1"):
        site.module(f"compilers/cuda/{release}", cuda(release))
        site.module(f"nvidia/cudnn-v8.9-for-cuda{release}", cudnn("8.9.7", release))
        site.module(f"libs/nccl/2.20.5-1_cuda{release}", nccl("2.20.5", release))
    return Answer("compilers/gcc/12.2.0 compilers/cuda/12.1 nvidia/cudnn-v8.9-for-cuda12.1 "
                  "libs/nccl/2.20.5-1_cuda12.1", "compilers/cuda/12.1")


@tree
def everything_copied_into_the_toolkit(site: Site) -> Answer:
    site.module("gcc/12.2.0", gcc("12.2.0"))
    for release in ("11.8", "12.1"):
        toolkit = site.module(f"cuda/{release}", cuda(release), cudnn("8.9.7", release).at("unpacked"),
                              nccl("2.20.5", release).at("unpacked"))
        for source, destination in (("lib", "lib64"), ("include", "include")):
            move(toolkit.prefix / "unpacked" / source, "*", toolkit.prefix / destination)
    site.module("cudnn/8.9.7", cudnn())
    return Answer("gcc/12.2.0 cuda/12.1", "cuda/12.1")
