"""The interpreter, the command and the script."""

from support import paths
from support.environments import site_packages
from support.files import symlink, write
from support.scoreboard import Scoreboard

from .parts import nccl_elsewhere

board = Scoreboard()
broken, healthy = board.broken, board.healthy


@healthy()
def script_with_a_bom_and_crlf(setup):
    setup.use("pypi-cu121")
    setup.script(b"\xef\xbb\xbfimport torch\r\nprint('\xc3\xa9', torch.ones(1))\r\n")


@healthy()
def script_started_by_its_first_line_in_an_empty_environment(setup):
    python = setup.asset("pypi-cu121") / "bin/python"
    setup.cluster.write("train.py", f"#!{python} -u\nimport torch\n", 0o755)
    setup.command = ["env", "-i", "./train.py"]


@healthy()
def torchrun_whose_first_line_names_a_shell(setup):
    setup.use("conda-cu121")
    setup.command = ["torchrun", "--standalone", "--nproc_per_node", "1", "train.py"]
    setup.script("import os\nprint(os.environ['RANK'])\n")


@healthy()
def environment_that_a_shell_activates_later(setup):
    setup.command = ["bash", "-c", f". {setup.asset('pypi-cu121')}/bin/activate && python train.py"]


@healthy()
def broken_torch_in_a_user_site_that_a_venv_ignores(setup):
    setup.use("pypi-cu121")
    setup.env["PYTHONUSERBASE"] = str(setup.work / ".local")
    symlink(setup.work / ".local/lib/python3.11/site-packages/torch",
            site_packages(setup.asset("site-built")) / "torch")


@healthy(warns="python.user-site")
def package_in_the_user_site_hides_condas(setup):
    setup.use("conda-cu121")
    setup.env["PYTHONUSERBASE"] = str(setup.work / ".local")
    setup.cluster.write(".local/lib/python3.10/site-packages/jinja2/__init__.py", "")
    setup.script("import jinja2\n")


@healthy()
def python_wrapper_that_sets_the_library_path(setup):
    _, nccl = nccl_elsewhere(setup)
    wrapper = f'#!/bin/sh\nLD_LIBRARY_PATH={nccl.parent} exec {setup.work}/env/bin/python "$@"\n'
    setup.command = [write(paths.APPS / "wrappers/python", wrapper, 0o755), "train.py"]


@healthy(warns="library.missing")
def script_that_loads_the_missing_library_itself(setup):
    _, nccl = nccl_elsewhere(setup)
    setup.profile = "cu121"
    setup.modules.standard()
    setup.script(f"import ctypes\nctypes.CDLL('{nccl}')\nimport torch\n")


@healthy(warns="library.missing")
def script_that_chooses_another_torch(setup):
    setup.use("site-built")
    setup.profile = "cpu"
    setup.env["OTHER"] = str(site_packages(setup.asset("pypi-cu121")))
    setup.script("import os, sys\nsys.path.insert(0, os.environ['OTHER'])\nimport torch\n")


@healthy(warns="library.missing")
def script_that_tells_torch_how_to_load(setup):
    (setup.copy("pypi-cu121") / "torch/lib/libtorch_global_deps.so").unlink()
    setup.script("import os\nos.environ['TORCH_USE_RTLD_GLOBAL'] = '1'\nimport torch\n")


@healthy()
def modules_that_packages_make_as_they_load(setup):
    setup.use("small-packages")
    setup.script("import six.moves.urllib\nimport setuptools\nfrom distutils.version import LooseVersion\n")


@healthy(static_differs=True)
def module_that_an_installed_package_puts_on_the_path(setup):
    setup.use("small-packages")
    for name, text in {".project-root": "", "model.py": "", "tools/a.py": "import autoroot, model\n"}.items():
        setup.cluster.write(name, text)
    setup.command = ["python", "tools/a.py"]


@broken("python.no-torch", names="/usr/bin/python3", fix="pypi-cu121/bin/python")
def activation_undone_by_a_later_path(setup):
    setup.use("pypi-cu121")
    setup.first("PATH=/usr/bin:$PATH")
    setup.command = ["python3", "train.py"]


@broken("python.not-found", names="env/bin/python")
def venv_whose_base_python_is_gone(setup):
    setup.command = [symlink(setup.work / "env/bin/python", "/apps/python/3.9/bin/python"), "train.py"]


@broken("python.start", names="Fatal Python error", fix="unset PYTHONHOME", cures=True)
def pythonhome_left_by_another_python(setup):
    setup.use("pypi-cu121")
    setup.env["PYTHONHOME"] = str(setup.asset("pythons") / "3.8")


@broken("script.shebang", names="carriage return", fix="sed ", cures=True)
def script_saved_on_windows_and_started_by_its_first_line(setup):
    setup.use("pypi-cu121")
    setup.cluster.write("train.py", b"#!/usr/bin/env python\r\nimport torch\r\n", 0o755)
    setup.command = ["./train.py"]


@broken("script.missing", names="symbolic links")
def script_that_is_a_loop_of_links(setup):
    setup.use("pypi-cu121")
    symlink(setup.work / "train.py", "train.py")


@broken("script.syntax", names=["model.py", "3.12"])
def own_module_written_for_a_newer_python(setup):
    setup.use("pypi-cu121")
    setup.cluster.write("model.py", "def first[T](items: list[T]) -> T:\n    return items[0]\n")
    setup.script("import model\nimport torch\n")


@broken("script.annotation", names=["X | Y", "train.py:1"], fix="from __future__ import annotations")
def union_annotation_under_python_3_8(setup):
    setup.activate(setup.asset("pythons") / "3.8")
    setup.script("def train(seed: int | None = None):\n    pass\n")


@broken("script.import", names=["cv2", "train.py:2"], fix="pip install opencv-python-headless")
def package_that_is_not_installed(setup):
    setup.use("pypi-cu121")
    setup.script("import torch\nimport cv2\n")


@broken("script.import", names="torch._six", static_differs=True)
def part_of_torch_that_this_release_has_dropped(setup):
    setup.use("pypi-cu121")
    setup.script("from torch._six import inf\n")


@broken("script.import", names="model", fix="export PYTHONPATH=", cures=True)
def own_package_beside_the_scripts_folder(setup):
    setup.use("pypi-cu121")
    setup.cluster.write("model/__init__.py", "")
    setup.command = ["python", setup.cluster.write("tools/train.py", "import model\n")]


@broken("script.import", names=["six", "pypi-cu121"], fix="small-packages/bin/python")
def torchrun_of_another_environment(setup):
    setup.use("small-packages")
    setup.env["PATH"] += f":{setup.asset('pypi-cu121')}/bin"
    setup.command = ["torchrun", "--standalone", "train.py"]
    setup.script("import six\n")


@broken("script.shadow", names="random.py", fix="mv ", cures=True, static_differs=True)
def own_file_named_like_a_standard_module(setup):
    setup.use("pypi-cu121")
    setup.cluster.write("random.py", "SEED = 1\n")


@broken("package.wrong-apex", names="apex 0.9.10", fix="uninstall apex", static_differs=True)
def apex_from_pypi(setup):
    setup.use("small-packages")
    setup.script("from apex import amp\n")


@broken("package.dependency", names=["requests", "urllib3"], fix="pip install urllib3", static_differs=True)
def package_installed_without_its_dependencies(setup):
    setup.use("small-packages")
    setup.script("import requests\n")
