"""The trial of a job's imports, on miniature packages. Each job is really run too."""

import os
import pty
import re
import subprocess
import time
from pathlib import Path

import pytest

from support.cases import Case, cases
from support.files import write
from support.libraries import shared_library
from support.manual import check, venv
from support.nodes import error_constructor
from support.projects import contents
from support.tiny_torch import install, tiny_torch


class Job:
    """`python x.py` in a venv, where the script imports `front`."""

    def __init__(self, host):
        self.host = host
        self.python, self.site = venv(host)
        host.write("x.py", "import front\n")

    def install(self, name, code, version="1.0", requires=(), site=None):
        install(site or self.site, name, version, {f"{name}/__init__.py": code}, requires)

    def check(self, *options):
        return check(self.host, *options, "--", self.python, "x.py")

    def works(self, first=""):
        return self.host.shell(f"{first}\n{self.python} -B x.py").code == 0

    def refusal(self):
        found = self.check()
        assert not self.works() and len(found.serious) == 1 and found.job.code == 78, found.job
        return found.findings[found.serious.pop()]


@pytest.fixture
def job(host):
    return Job(host)


def judge(job, back="def gone(): pass"):
    job.install("front", "# Copyright 2023\nfrom back import gone\n", requires=["back>=0.20.2"])
    job.install("back", f"# Copyright 2025\n{back}\n", "0.36.0")
    return job.check()


test_package_import = cases(judge, Case(
    "error package.import", {"back": ""}, fix="'back>=0.20.2,<0.21'",
    shows="front 1.0 needs back.gone, which back 0.36.0 does not have"))


@pytest.mark.parametrize("front, requires, summary, fix", [
    ("raise ImportError('back must be newer')", "back>=2,<3",
     "front 1.0 needs back>=2,<3, and back 1.0 is installed", "install 'back>=2,<3'"),
    ("import back\nback.newer", "back", "front 1.0 needs back.newer, which back 1.0", "install 'back>1.0'"),
    ("import back.part", "back>=1.5", "front 1.0 needs back>=1.5", "install 'back>=1.5'"),
    ("import yaml_or_not", "back", "front 1.0 imports yaml_or_not, which is not", "yaml-or-not"),
    ("from collections import Mapping", "back", "which Python 3.",
     "install 'front>1.0'"),
    ("try:\n import back.part\nexcept Exception as e:\n raise RuntimeError('Failed') from e", "back",
     "front 1.0 needs back.part", "back>1.0")])
def test_the_two_packages_are_named(job, front, requires, summary, fix):
    job.install("front", front, requires=[requires])
    job.install("back", "")
    finding = job.refusal()
    assert summary in finding["summary"] and fix in finding["fixes"][0]["command"], finding


def test_a_name_that_a_lazy_package_lacks(job):
    job.install("front", "def __getattr__(name):\n if name == 'Old': return 1\n raise AttributeError(name)\n")
    job.host.write("x.py", "from front import Old\nfrom front import New\n")
    finding = job.refusal()
    assert "front.New" in finding["summary"] and finding["evidence"]["imported_at"].endswith("x.py:2")
    assert job.check("--static").job.code == job.check("--skip=package.import").job.code == 0
    job.host.site("import_seconds = false")
    assert job.check().job.code == 0
    job.host.site("import_seconds = 'long'")
    assert "import_seconds must be a number" in job.host.torch_env("list").stderr


def test_a_refusal_with_no_fix_says_so(job):
    job.install("front", "token = __import__('os').environ['HF_TOKEN']\n"
                         "raise ValueError(token, token[:10], 'db://me:MARKED@host/x')")
    write(job.site / "front-1.0.dist-info/direct_url.json", '{"url": "https://a/front-1.0-cp3-none-x.whl"}')
    said = job.host.torch_env("check", "--", job.python, "x.py", env={"HF_TOKEN": "hf_MARKED_AND_LONG"})
    assert re.search("fix +none is known", said.stdout + said.stderr), said
    assert "MARKED" not in said.stdout + said.stderr


def test_a_folder_that_a_package_has_left_behind(job):
    job.install("front", "try:\n import back\n back.version\nexcept ImportError:\n pass\n")
    (job.site / "back/cache").mkdir(parents=True)
    assert job.works(job.refusal()["fixes"][0]["command"])


def test_an_own_file_with_the_name_of_the_package_that_it_imports(job):
    job.install("front", "Model = 1\n")
    job.host.write("front.py", "from front import Model\n")
    finding = job.refusal()
    assert finding["id"] == "script.shadow" and job.works(finding["fixes"][0]["command"])


def test_torch_is_the_last_to_be_replaced(job):
    tiny_torch(job.site)
    job.install("front", "from torch._six import inf\n", requires=["torch>=1.8"])
    fixes = [fix["command"] for fix in job.refusal()["fixes"]]
    assert fixes[0].endswith("'front>1.0' torch==2.3.0+cu121") and "/whl/cu126" in fixes[1], fixes


@pytest.mark.parametrize("front, script, faults, is_checked", [
    ("int(os.environ['SHARD'])", "", set(), True),
    ("int(os.environ['SHARD'])", "import absent", {"script.import"}, True),
    ("assert os.environ['SHARD'] == '7', 'a bad SHARD'", "", set(), False)])
def test_a_variable_that_only_the_job_knows(job, front, script, faults, is_checked):
    job.install("front", f"import os\n{front}")
    job.host.write("x.py", f"import front\n{script}")
    job.host.write("job.sh", f"#!/bin/bash\nexport SHARD=$(expr 3 + 4)\n{job.python} -B x.py\n", 0o755)
    found = check(job.host, "--", "job.sh")
    assert found.serious == faults and ("package.import" not in found.gaps) == is_checked, found.job
    assert (job.host.run("./job.sh").code == 0) == (not faults)


def stranger_on_pythonpath(job):
    job.install("front", "from back import new", requires=["back>=2"])
    job.install("back", "new = 1", "2.0")
    job.install("back", "", site=job.host.apps / "site-packages")
    job.host.env["PYTHONPATH"] = str(job.host.apps / "site-packages")
    return "on PYTHONPATH"


def variable_of_a_notebook(job):
    job.install("front", "import os\nif 'FRONT_BACKEND' in os.environ:\n"
                         " raise ValueError(os.environ['FRONT_BACKEND'] + ' is no backend')")
    job.host.env["FRONT_BACKEND"] = "inline"
    return "the variable FRONT_BACKEND"


def library_of_a_module(job):
    job.install("front", "import ctypes\nctypes.CDLL('libmpi_tiny.so.40')")
    shared_library(job.host.modules.prefix("openmpi/4.1") / "lib", "libmpi_tiny.so.40")
    job.host.modules.add("openmpi/4.1")
    return "front needs libmpi_tiny.so.40"


@pytest.mark.parametrize("arrange", [stranger_on_pythonpath, variable_of_a_notebook, library_of_a_module])
def test_a_fix_outside_the_packages_is_tried(job, arrange):
    culprit = arrange(job)
    finding = job.refusal()
    assert culprit in str(finding) and finding["fixes"][0]["verified"], finding
    assert job.works(finding["fixes"][0]["command"])


@pytest.mark.parametrize("code", [
    "raise RuntimeError('Found no NVIDIA driver')", "import ctypes; ctypes.CDLL('libcuda.so.999')",
    "import os; os.kill(os.getpid(), 4)", "import os; os.environ['LOCAL_RANK']", "input('Agree?')",
    "has_gpu = False\nif not has_gpu:\n import slow_kernels", "from back import fused"])
def test_what_a_node_may_do_better_is_a_warning(job, code):
    job.install("front", code)
    job.install("back", "try:\n from kernels import fused\nexcept ImportError:\n pass\n")
    found = job.check()
    assert found.verdict == "warn" and found.serious <= {"package.import", "library.missing"}, found.job


@pytest.mark.parametrize("question", [
    "os.getenv('FRONT_SCRATCH')", "os.listdir()", "os.path.exists('/dev/nvidia77')",
    "not os.system('false')"])
def test_an_error_of_no_known_cause_after_a_question_to_the_surroundings(job, question):
    job.install("front", f"import os\nanswer = {question}\nif not answer:\n raise ValueError('no')\n")
    assert (found := job.check()).verdict == "warn" and "another answer" in found.job.stdout, found.job


def test_a_torch_that_has_lost_a_folder(job):
    torch = tiny_torch(job.site)
    write(torch / "__init__.py", (torch / "__init__.py").read_text() + "\nimport torch.prims\n")
    record = next(job.site.glob("torch-*/RECORD"))
    write(record, record.read_text() + "\ntorch/prims/__init__.py,,\n")
    os.utime(record, (1000, 1000))
    job.host.write("x.py", "import torch\n")
    assert re.search("--force-reinstall .*torch==2.3.0.*/whl/cu121", job.refusal()["fixes"][0]["command"])


def test_an_own_library_that_was_built_for_another_torch(job):
    tiny_torch(job.site)
    job.host.write("x.py", "import torch\ntorch.ops.load_library('ops.so')\n")
    for symbol, serious in (("_ZN3c104goneEv", {"torch.extension"}), (error_constructor(False), set())):
        shared_library(job.host.work, "ops.so", f"void {symbol}(void); void f(void) {{ {symbol}(); }}",
                       needs=["libc10.so"])
        assert (found := job.check()).serious == serious and found.job.code == 0, found.job


NEEDS_SETTING = "import os\nif not os.environ.get('CHOICE') and not os.path.exists({}):\n import absent\n"


@pytest.mark.parametrize("front, script, file", [
    (NEEDS_SETTING.format("'x'"), "import os\nos.environ['CHOICE'] = 'a'\nimport front", "a"),
    (NEEDS_SETTING.format("'x'"), "import os, sys\nos.environ['CHOICE'] = sys.argv[0]\nimport front", "a"),
    (NEEDS_SETTING.format("os.path.expanduser('~/.front')"), "import front", "../home/.front"),
    (NEEDS_SETTING.format("'front.toml'"), "import front", "front.toml"),
    ("from back import gone", "import back\nback.gone = 1\nimport front", "a"),
    ("from back import gone", "try:\n import mends\nexcept ImportError:\n pass\nimport front", "a"),
    ("from back import gone", "import front", "back.py"),
    ("import os\nopen(os.environ['LOG'], 'w')", "import front", "a"),
    ("import os\nassert os.system('cc -c -x c /dev/null -o ' + os.environ['LOG']) == 0", "import front",
     "a")])
def test_what_the_job_has_and_a_trial_lacks_is_not_held_against_it(job, front, script, file):
    job.install("front", front)
    job.install("back", "")
    job.install("mends", "import back\nback.gone = 1\n")
    job.host.write("x.py", script)
    job.host.write(file, "gone = 1\n")
    job.host.env["LOG"] = str(job.host.work / "log")
    before = contents(job.host.work, job.host.home)
    found = job.check()
    assert not found.serious and contents(job.host.work, job.host.home) == before, found.job
    assert job.works()


def processes_in(folder):
    found = []
    for link in Path("/proc").glob("[0-9]*/environ"):
        try:
            found += [link] if os.fsencode(folder) in link.read_bytes() else []
        except OSError:
            pass
    return found


def test_a_package_that_prints_forks_and_hangs(job):
    job.install("front", "import os, time\nprint('\\0torch-env\\0' * 9999)\nif os.fork():\n"
                         " if not os.fork():\n  os.setsid(); time.sleep(600)\n")
    assert not (found := job.check()).serious and "package.import" not in found.gaps, found.job
    job.install("front", "import os, time\nif not os.fork(): os.setsid()\ntime.sleep(600)\n", "2.0")
    job.host.site("import_seconds = 0.5")
    assert not (found := job.check()).serious and "ran out" in found.not_checked, found.job
    assert not processes_in(job.host.home)


def test_the_next_trial_goes_on_after_the_imports_that_passed(job):
    job.host.site("import_seconds = 2")
    for name in ("front", "back"):
        job.install(name, "import time\ntime.sleep(1.05)\n")
    job.host.write("x.py", "import front, back\n")
    assert "ran out at back" in job.check().not_checked
    assert "package.import" not in job.check().gaps


def test_a_fix_that_there_is_no_time_to_try(job):
    stranger_on_pythonpath(job)
    job.install("back", "import time\ntime.sleep(600)\n", "2.0")
    job.host.site("import_seconds = 1.5")
    fix = job.refusal()["fixes"][0]
    assert fix["command"] == "unset PYTHONPATH" and not fix["verified"], fix


def test_a_terminal_gets_a_sign_of_life_and_no_prompt(job):
    job.install("front", "import getpass, time\ntime.sleep(1.2)\ngetpass.getpass('Secret word: ')\n")
    ours, theirs = pty.openpty()
    job.host.run("true")
    subprocess.run(["setsid", "--ctty", "--wait", job.host.program, "check", "--", job.python, "x.py"],
                   stdin=theirs, stdout=subprocess.DEVNULL, stderr=theirs, timeout=60, **job.host.as_user())
    shown = os.read(ours, 65536).decode()
    assert "trying the job's imports, 1 s" in shown and "Secret word" not in shown, shown


def test_only_passes_are_remembered(job):
    """A pipe counts the imports, since a trial can write no file."""
    os.mkfifo(pipe := job.host.root / "pipe")
    reader = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    counted = f"import ctypes\nc = ctypes.CDLL(None)\nc.write(c.open(b'{pipe}', 1), b'.', 1)\n"

    def imports(*options, code=0):
        assert job.check(*options).job.code == code
        os.write(reader, b"!")
        return len(os.read(reader, 99)) - 1

    job.install("front", counted + "from back import name\n")
    job.install("back", "name = 1\n")
    job.host.home.chmod(0o555)
    started = time.time() - 1
    assert (imports(), imports()) == (1, 0)
    job.host.env["SEED"] = "2"
    assert imports() == 0
    for entry in Path(f"/tmp/torch-env-passes-{job.host.uid or os.getuid()}").iterdir():
        if entry.stat().st_mtime > started and b"_ctypes" in entry.read_bytes():
            entry.write_bytes(entry.read_bytes()[:-1] + b"\xff")
    assert (imports(), imports()) == (1, 0)
    job.install("back", "", "2.0")
    assert (imports(code=78), imports(code=78)) == (1, 1)
    job.install("back", "name = 1\n", "3.0")
    assert job.host.torch_env("run", "--env=cpu", "--", job.python, "-B", "x.py").code == 0
    assert imports("--static") == 1, "only the job itself"
