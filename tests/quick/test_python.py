"""python.* and script.*: the job's interpreter, and what it is given to run."""

import shutil
import sysconfig

import pytest

from support.cases import Case, cases
from support.environments import activated
from support.files import call, write
from support.libraries import shared_library
from support.manual import check, venv
from support.tiny_torch import tiny_torch


def judge(host, command="python train.py", script="import torch\n", first_line="#!/usr/bin/env python\n",
          helper="helper.py", env=None, spoil=None):
    """An activated venv that has torch and torchrun."""
    python, site = venv(host)
    tiny_torch(site)
    write(python.with_name("torchrun"), f"#!{python}\n", 0o755)
    host.env.update(activated(host.work / "env"), PATH=f"{python.parent}:{host.work}/other/bin")
    host.write("train.py", first_line + script, 0o755)
    host.write(helper, "")
    if spoil:
        spoil(host, python, site)
    return check(host, "--", *command.split(), env=env)


def for_another_architecture(host, python, site):
    content = python.read_bytes()
    write(python, content[:18] + b"\x15\x00" + content[20:], 0o755)


def compiled(source, *needs):
    def spoil(host, python, site):
        python.unlink()
        call("gcc", "-o", python, host.write("main.c", source), "-Wl,--no-as-needed",
             *(shared_library(host.work / "gone", name) for name in needs))
    return spoil


def like_conda(host, python, site):
    """Makes the venv an installation of its own, which has torch and searches the user site first."""
    prefix = python.parents[1]
    (prefix / "pyvenv.cfg").unlink()
    (prefix / "conda-meta").mkdir()
    write(python, python.read_bytes(), 0o755)
    (prefix / "lib/python3").mkdir()
    site.rename(prefix / "lib/python3/dist-packages")
    site.parent.rmdir()
    site.parent.symlink_to(sysconfig.get_path("stdlib"))


def torch_in_the_user_site_too(host, python, site):
    like_conda(host, python, site)
    tiny_torch(host.home / ".local/lib" / site.parent.name / "site-packages")


def torchrun_of_another_venv(host, python, site):
    other, packages = venv(host, "other")
    tiny_torch(packages)
    python.with_name("torchrun").unlink()
    write(other.with_name("torchrun"), f"#!{other}\n", 0o755)


test_python = cases(
    judge,
    Case("error python.not-found", {"spoil": lambda host, python, site: python.unlink()}, fix="activate"),
    Case("error python.cannot-execute", {"spoil": for_another_architecture}, shows="ppc64le"),
    Case("error python.library", {"spoil": compiled("int main() {}", "libpython3.99.so.1.0")},
         shows="libpython3.99"),
    Case("error python.illegal-instruction", {"spoil": compiled("int main() { __builtin_trap(); }")}),
    Case("error python.start", {"env": {"PYTHONHOME": "/nowhere"}}, fix="unset PYTHONHOME"),
    Case("error python.no-torch", {"spoil": lambda host, python, site: shutil.rmtree(site / "torch")},
         fix="pip install torch"),
    Case("warning python.user-site", {"spoil": torch_in_the_user_site_too}, given={"spoil": like_conda},
         fix="PYTHONNOUSERSITE=1"),
    Case("warning python.launcher", {"spoil": torchrun_of_another_venv},
         given={"command": "torchrun --standalone train.py"}, fix="-m torch.distributed.run"),
)

test_script = cases(
    judge,
    Case("error script.missing", {"command": "python trian.py"}, shows="trian.py", fix="/train.py"),
    Case("error script.shebang", {"first_line": "#!/usr/bin/env python\r\n"}, given={"command": "./train.py"},
         fix="sed"),
    Case("error script.syntax", {"script": "import torch\nprint(\n"}, shows="train.py:3"),
    Case("error script.import", {"script": "import torch, absent\n"}, fix="pip install absent"),
    Case("error script.shadow", {"helper": "random.py"}, fix="my_random.py"),
)


@pytest.mark.parametrize("module, is_offered", [("wanted", True), ("absent", False)])
def test_the_activated_python_is_a_fix_only_if_it_has_what_is_missing(host, module, is_offered):
    other, _ = venv(host, "other")
    found = judge(host, f"{other} train.py", f"import {module}\n",
                  spoil=lambda host, python, site: write(site / "wanted.py", ""))
    assert ("activated environment's" in str(found.findings["script.import"]["fixes"])) == is_offered
