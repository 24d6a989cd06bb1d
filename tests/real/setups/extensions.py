"""Packages that are compiled against torch."""

from support.environments import site_packages
from support.files import write
from support.scoreboard import Scoreboard

from .parts import USES_TORCHVISION, extension, fused_kernels, publish, with_torchvision

board = Scoreboard()
broken, healthy = board.broken, board.healthy


@healthy()
def matching_torchvision_and_torchaudio(setup):
    with_torchvision(setup, "0.18.0", USES_TORCHVISION + "import torchaudio\n")
    setup.add_wheels(setup.activate(setup.work / "env"), "torchaudio-2.3.0")


@healthy()
def mismatched_torchvision_that_is_not_imported(setup):
    with_torchvision(setup, "0.20.1", "import torch\n")


@healthy()
def mismatched_torchvision_whose_failure_is_caught(setup):
    with_torchvision(setup, "0.20.1", "try:\n    import torchvision\nexcept Exception:\n    import torch\n")


@healthy(warns="torch.extension", static_differs=True)
def mismatched_xformers_that_only_complains(setup):
    setup.add_wheels(setup.copy("pypi-cu121"), "xformers-0.0.28.post3")
    setup.script("import torch\nimport xformers\n")


@healthy()
def extension_with_torchs_own_abi(setup):
    fused_kernels(setup, abi=0)


@broken("torch.extension", names=["torchvision", "_C.so"], fix="torch==2.3.0 'torchvision==")
def torchvision_for_a_newer_torch(setup):
    with_torchvision(setup, "0.20.1")


@broken("torch.extension-abi", names=["torchvision", "cxx11abiTRUE"], fix="torch==2.3.0 'torchvision==")
def torchvision_with_the_other_abi(setup):
    with_torchvision(setup, "0.22.0", "import torchvision\n")


@broken("torch.extension", names="libtorchaudio.so", fix="torch==2.3.0 'torchaudio==")
def torchaudio_for_a_newer_torch(setup):
    setup.add_wheels(setup.copy("pypi-cu121"), "torchaudio-2.5.1")
    setup.script("import torch\nimport torchaudio\n")


@broken("torch.extension-abi", names=["fused_kernels", "cxx11abiTRUE"], fix="--no-build-isolation")
def extension_with_the_other_abi(setup):
    fused_kernels(setup, abi=1)


@broken("library.symbol-version", names="newer needs GLIBCXX_3.4.29", fix="gcc/12.2.0", static_differs=True)
def extension_compiled_under_a_gcc_module_that_is_not_loaded(setup):
    extension(setup, setup.copy("pypi-cu121"), "newer",
              "#include <vector>\nvoid touch(std::size_t size) { std::vector<int> numbers(size); }")
    setup.site_modules()
    setup.script("import torch\nimport newer\n")


@broken("torch.extension", names="torchvision", fix="torch==2.3.0 'torchvision==")
def mismatched_torchvision_behind_another_package(setup):
    with_torchvision(setup, "0.20.1", "import zoo\n")
    packages = site_packages(setup.work / "env")
    write(packages / "zoo/__init__.py", "import torchvision\n")
    write(packages / "zoo-1.0.dist-info/METADATA", "Requires-Dist: torch\nRequires-Dist: torchvision\n")
    publish(packages, "zoo", "zoo/__init__.py")


@broken("torch.extension-abi", names=["fused_kernels", "your own code"], dies_later=True, static_differs=True)
def users_own_extension_with_the_other_abi(setup):
    """It dies as it is imported, but only running the user's code could prove that."""
    fused_kernels(setup, abi=1)
    write(site_packages(setup.work / "env") / "fused_kernels-1.0.dist-info/direct_url.json",
          '{"url": "file:///home/alice/kernels", "dir_info": {}}')


@broken("torch.extension", names=["torchvision", "CUDA 12", "different CUDA major"], static_differs=True)
def torchvision_of_this_release_for_another_cuda(setup):
    """PyPI has one build of each torch, so this one is relabelled."""
    with_torchvision(setup, "0.18.0")
    version = site_packages(setup.work / "env") / "torch/version.py"
    write(version, version.read_text().replace("'12.1'", "'11.8'"))
