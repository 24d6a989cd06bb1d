"""torch itself is incomplete, or is not this Python's."""

import shutil

from support.environments import site_packages
from support.files import symlink, write
from support.scoreboard import Scoreboard

from .parts import publish

board = Scoreboard()
broken, healthy = board.broken, board.healthy


@broken("torch.python-version", names="cpython-310")
def torch_of_another_python_on_pythonpath(setup):
    setup.use("pypi-cu121")
    conda = setup.asset("conda-cu121") / "lib/python3.10/site-packages"
    setup.env["PYTHONPATH"] = str(symlink(setup.work / "borrowed/torch", conda / "torch").parent)


@broken("torch.incomplete", names="_C", fix="torch==2.3.0")
def core_module_purged_from_scratch(setup):
    next(setup.copy("pypi-cu121").glob("torch/_C.*.so")).unlink()


@broken("torch.incomplete", names="version.py")
def version_file_purged_from_scratch(setup):
    (setup.copy("pypi-cu121") / "torch/version.py").unlink()


@broken("torch.requirement", names="typing_extensions", fix="pip install typing_extensions")
def requirement_not_installed(setup):
    packages = setup.copy("pypi-cu121")
    (packages / "typing_extensions.py").unlink()
    shutil.rmtree(next(packages.glob("typing_extensions-*")))


@broken("library.missing", names="libcudart.so.12", static_differs=True)
def broken_torch_imported_through_another_package(setup):
    packages = setup.copy("site-built")
    write(packages / "trainer/__init__.py", "import torch\n")
    publish(packages, "trainer", "trainer/__init__.py")
    setup.script("import trainer\n")


@broken("torch.incomplete", names="torch_shm_manager", fix="torch==2.3.0")
def helper_program_purged_from_scratch(setup):
    (setup.copy("pypi-cu121") / "torch/bin/torch_shm_manager").unlink()


@broken("torch.python-version", names=[".local", "cpython-311"])
def torch_in_the_user_site_hides_condas(setup):
    setup.use("conda-cu121")
    setup.env["PYTHONUSERBASE"] = str(setup.work / ".local")
    symlink(setup.work / ".local/lib/python3.10/site-packages/torch",
            site_packages(setup.asset("pypi-cu121")) / "torch")
