"""The packages around torch, whose faults only really importing them shows. Each first fix is applied."""

import struct

from support.environments import site_packages
from support.files import link_tree, symlink, write
from support.scoreboard import Scoreboard

from .parts import without_wheels

board = Scoreboard()
broken, healthy = board.broken, board.healthy

HUB_NEEDS = """requests-2.32.3 urllib3-2.2.2 idna-3.7 certifi-2024.7.4 charset-normalizer-3.3.2 pyyaml-6.0.1
    tqdm-4.66.4 packaging-24.1 regex-2024.5.15 safetensors-0.4.3""".split()
PATIENT = "import_seconds = 100"  # so that a busy machine changes no verdict
TRIED = {"cures": True, "static_differs": True}


def with_packages(setup, script, *packages):
    site = setup.copy("pypi-cu121")
    if any(package.startswith("setuptools") for package in packages):
        without_wheels(site, "setuptools*", "pkg_resources", "_distutils_hack")
    for package in packages:
        link_tree(setup.asset("ecosystem") / package, site)
    setup.offer_wheels("ecosystem/wheels")
    setup.script(script)
    setup.cluster.site(PATIENT)
    return site


def diffusers(setup, hub):
    with_packages(setup, "import diffusers\n", *HUB_NEEDS, "diffusers-0.27.2", f"huggingface-hub-{hub}",
                  "pillow-10.3.0", "importlib-metadata-7.1.0", "zipp-3.19.2")


@healthy()
def diffusers_with_a_hub_of_its_time(setup):
    diffusers(setup, "0.25.2")


@broken("package.import", names=["diffusers 0.27.2", "huggingface-hub 0.36.0", "cached_download"],
        fix="huggingface-hub>=0.20.2,<0.21", **TRIED)
def diffusers_with_a_hub_that_has_dropped_a_name(setup):
    diffusers(setup, "0.36.0")


def transformers(setup, tokenizers, name="AutoConfig"):
    with_packages(setup, f"from transformers import {name}\n", *HUB_NEEDS, "transformers-4.40.2",
                  "huggingface-hub-0.25.2", f"tokenizers-{tokenizers}")


@healthy()
def transformers_with_its_tokenizers(setup):
    transformers(setup, "0.19.1")


@broken("package.import", names=["transformers 4.40.2", "tokenizers 0.15.2"], fix="tokenizers", **TRIED)
def transformers_with_a_tokenizers_that_it_guards_against(setup):
    transformers(setup, "0.15.2")


@broken("package.import", names=["transformers 4.40.2", "Gemma2Config"], fix="transformers>4.40.2",
        static_differs=True)
def name_that_this_transformers_lacks(setup):
    transformers(setup, "0.19.1", "Gemma2Config")


def lightning(setup, setuptools):
    with_packages(setup, "import lightning\n", "lightning-2.1.4", "lightning-utilities-0.10.1", "tqdm-4.66.4",
                  "torchmetrics-1.3.2", "pyyaml-6.0.1", "packaging-24.1", f"setuptools-{setuptools}")


@healthy()
def lightning_with_pkg_resources(setup):
    lightning(setup, "80.9.0")


@broken("package.import", names=["lightning", "setuptools 82.0.0", "pkg_resources"], fix="setuptools<81",
        **TRIED)
def lightning_with_a_setuptools_that_has_dropped_it(setup):
    lightning(setup, "82.0.0")


def mpi4py(setup):
    with_packages(setup, "from mpi4py import MPI\n", "mpi4py-4.1.0")
    setup.modules.add("mpich/4.3.1", prefix=setup.asset("ecosystem") / "mpich")
    setup.env["UCX_TLS"] = "self"


@healthy()
def mpi4py_with_its_module(setup):
    mpi4py(setup)
    setup.first("module load mpich")


@broken("library.missing", names=["mpi4py", "libmpi.so"], fix="module load mpich", static_differs=True)
def mpi4py_without_its_module(setup):
    mpi4py(setup)


def opencv(setup):
    with_packages(setup, "import imutils\n", "imutils-0.5.4", "opencv-python-4.10.0.84")


@broken("library.missing", names=["opencv-python", "libGL.so.1"], fix="opencv-python-headless", **TRIED)
def opencv_behind_another_package_without_libgl(setup):
    opencv(setup)
    setup.hide_library("libGL.so.1")


@healthy()
def opencv_that_is_headless(setup):
    with_packages(setup, "import imutils\n", "imutils-0.5.4")
    assert setup.run("python", "-m", "pip", "install", "--no-deps", "opencv-python-headless").code == 0
    setup.hide_library("libGL.so.1")


@broken("package.import", names=["torch 2.16.0", "typing-extensions 4.9.0", "PYTHONPATH"],
        fix="unset PYTHONPATH", static_differs=True)
def newest_wheel_behind_an_old_typing_extensions(setup):
    setup.use("pypi-newest")
    setup.cluster.site(PATIENT)
    setup.env["PYTHONPATH"] = str(setup.asset("ecosystem") / "typing-extensions-4.9.0")


def with_runpath(setup):
    """Turns the RPATH of torch._C into a RUNPATH, as a site's own build often has."""
    setup.cluster.site(PATIENT)
    core = next((setup.copy("pypi-cu121") / "torch").glob("_C.*.so"))
    rpath, runpath = struct.pack("<q", 15), struct.pack("<q", 29)
    content = core.read_bytes()
    at = content.rindex(rpath, 0, content.rindex(struct.pack("<q", 0x6ffffef5)))
    write(core, content[:at] + runpath + content[at + 8:], 0o755)


@healthy()
def torch_with_a_runpath(setup):
    with_runpath(setup)


@broken("package.import", names=["libtorch of another build", "pypi-newest"], fix="unset LD_LIBRARY_PATH",
        static_differs=True)
def whole_libtorch_of_another_build_ahead_of_a_runpath(setup):
    with_runpath(setup)
    setup.library_path(site_packages(setup.asset("pypi-newest")) / "torch/lib")


@broken("library.missing", names=["libtorch_python.so", "LD_LIBRARY_PATH"], fix="unset LD_LIBRARY_PATH")
def part_of_another_libtorch_ahead_of_a_runpath(setup):
    with_runpath(setup)
    symlink(setup.work / "lib/libtorch_python.so",
            site_packages(setup.asset("conda-cu121")) / "torch/lib/libtorch_python.so")
    setup.library_path(setup.work / "lib")
