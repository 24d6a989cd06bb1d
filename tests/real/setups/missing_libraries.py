"""A library is missing, or the file in its place cannot be used."""

import os
import shutil

from support.files import call, link_tree, symlink, write
from support.scoreboard import Scoreboard

from .parts import without_wheels

board = Scoreboard()
broken, healthy = board.broken, board.healthy


@broken("library.missing", names="libcudart.so.12", fix="cuda/12.1.1")
def site_build_without_modules(setup):
    setup.use("site-built")
    setup.site_modules()


@broken("library.missing", names="libcudnn.so.8", fix="cudnn/8.9.2")
def site_build_without_cudnn(setup):
    setup.use("site-built")
    setup.site_modules()
    setup.first("module load cuda gcc/12.2.0")


@broken("library.missing", names="libcudart.so.12", fix="--torch-env=cu121", cures=True)
def site_build_under_the_wrong_profile(setup):
    setup.use("site-built")
    setup.site_modules()
    setup.modules.cuda("11.8.0")
    setup.cluster.site('profiles = { cu118 = { modules = { "gcc/12.2.0", "cuda/11.8.0" } } }')
    setup.profile = "cu118"


@broken("library.missing", names="libcudart.so.12", fix="pip install torch==2.3.0")
def wheel_installed_without_its_dependencies(setup):
    without_wheels(setup.copy("pypi-cu121"), "nvidia*")


@broken("library.missing", names="libcufft.so.11", fix="nvidia-cufft-cu12==11.0.2.54")
def one_library_deleted_to_save_quota(setup):
    (setup.copy("pypi-cu121") / "nvidia/cufft/lib/libcufft.so.11").unlink()


@broken("library.missing", names="libcudart.so.12", fix="cuda-cudart=")
def conda_library_deleted(setup):
    setup.use("conda-stripped")


@broken("library.missing", names="libcupti.so.12", fix="extras/CUPTI/lib64")
def cupti_in_a_folder_that_the_module_leaves_out(setup):
    setup.use("site-built")
    prefix = link_tree(setup.asset("site-modules") / "cuda/12.1.1", setup.work / "cuda")
    (prefix / "extras/CUPTI/lib64").mkdir(parents=True)
    (prefix / "lib64/libcupti.so.12").rename(prefix / "extras/CUPTI/lib64/libcupti.so.12")
    setup.modules.add("toolkit/12.1", prefix=prefix, env={"CUDA_HOME": prefix})
    for name in ("cudnn/8.9.2", "gcc/12.2.0"):
        setup.modules.add(name, prefix=setup.asset("site-modules") / name)
    setup.first("module load toolkit cudnn gcc")


@broken("library.broken", names=["libtorch_cpu.so", "cut short"], fix="torch==2.3.0")
def library_cut_short_by_a_full_disk(setup):
    library = setup.copy("pypi-cu121") / "torch/lib/libtorch_cpu.so"
    with library.open("rb") as whole:
        write(library, whole.read(1 << 20))


@broken("library.broken", names=["libnccl.so.2", "is empty"], fix="nvidia-nccl-cu12==2.20.5")
def empty_library(setup):
    write(setup.copy("pypi-cu121") / "nvidia/nccl/lib/libnccl.so.2", "")


@broken("library.broken", names=["junk/libnvJitLink.so.12", "not an ELF"], fix="unset LD_LIBRARY_PATH")
def text_file_in_place_of_a_library_on_the_path(setup):
    setup.use("pypi-cu121")
    setup.library_path(write(setup.work / "junk/libnvJitLink.so.12", "<html>404</html>\n" * 9).parent)


@broken("library.broken", names=["libc10.so", "loop"])
def link_loop(setup):
    symlink(setup.copy("pypi-cu121") / "torch/lib/libc10.so", "libc10.so")


@broken("library.broken", names=["libcurand.so.10", "may not be read"])
def folder_that_the_user_may_not_read(setup):
    (setup.copy("pypi-cu121") / "nvidia/curand/lib").chmod(0o700)


@broken("library.address-space", names="ulimit -v", fix="ulimit -v unlimited", cures=True)
def address_space_limit(setup):
    setup.use("pypi-cu121")
    setup.first("ulimit -Sv 1000000")


@broken("library.architecture", names="aarch64")
def aarch64_wheel_in_an_x86_environment(setup):
    packages = setup.copy("pypi-cu121")
    shutil.rmtree(packages / "torch")
    setup.add_wheels(packages, "torch-aarch64")


@broken("library.broken", names=["libcublas.so.12", "is a folder"], fix="nvidia-cublas-cu12==12.1.3.1")
def folder_in_place_of_a_library(setup):
    library = setup.copy("pypi-cu121") / "nvidia/cublas/lib/libcublas.so.12"
    library.unlink()
    library.mkdir()


@broken("library.broken", names=["libcufft.so.11", "link to nothing"], fix="nvidia-cufft-cu12==11.0.2.54")
def link_into_a_purged_cache(setup):
    symlink(setup.copy("pypi-cu121") / "nvidia/cufft/lib/libcufft.so.11", setup.work / "cache/libcufft.so.11")


@broken("library.architecture", names=["libnccl.so.2", "aarch64"])
def one_library_of_another_architecture(setup):
    foreign = setup.asset("spare-parts") / "torch-aarch64/torch/lib/libc10.so"
    write(setup.copy("pypi-cu121") / "nvidia/nccl/lib/libnccl.so.2", foreign.read_bytes())


@broken("library.missing", names=["libcudart.so.12", "mes données"], fix="cuda/12.1.1")
def missing_library_under_a_path_with_spaces_and_accents(setup):
    setup.copy("site-built", "mes données/环境")
    setup.site_modules()


@broken("library.broken", names=["libnvJitLink.so.12", "is empty"], fix="export LD_LIBRARY_PATH='")
def empty_library_in_a_folder_whose_name_is_not_utf_8(setup):
    setup.use("pypi-cu121")
    folder = write(setup.work / os.fsdecode(b"caf\xe9") / "libnvJitLink.so.12", "").parent
    setup.library_path(folder, setup.work / "my $libs")


@broken("library.noexec", names="noexec")
def environment_on_a_noexec_mount(setup):
    lib = setup.copy("pypi-cu121") / "torch/lib"
    call("mount", "--bind", "-o", "noexec", lib, lib)
