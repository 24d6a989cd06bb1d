"""Job scripts that run pip before their work, with real pip."""

import os

import pytest

from support.environments import create_venv, site_packages, variant
from support.files import write
from support.manual import check
from support.tiny_torch import install

INSTALLED = {"first": ["second>=2", "old; python_version < '3'", "third; extra == 'more'"], "second": [],
             "Two_Words": [], "broken": ["absent"], "strict": ["second<2"]}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pip") / "env"
    create_venv(folder)
    for name, requires in INSTALLED.items():
        install(site_packages(folder), name, "2.0+local", requires=requires)
    with open(site_packages(folder) / "first-2.0+local.dist-info/METADATA", "a") as metadata:
        metadata.write("Provides-Extra: more\n")
    return folder


@pytest.fixture
def is_refused(host, original):
    """Whether a job that lacks a module is refused after these lines."""
    host.env["PATH"] = f"{variant(original, host.work / 'env')}/bin:{host.env['PATH']}"
    host.write("train.py", "import absent_package\n")

    def judge(lines):
        script = host.write("j.sh", f"#!/bin/bash\n{lines}\npython train.py\n")
        found = check(host, "--skip=python", "--", script)
        assert found.said == "error script.import" or found.not_checked, found.said
        return found.said == "error script.import"
    return judge


@pytest.mark.parametrize("asked, is_satisfied", [
    ("first two.words", True), ("-q first==2.0 'absent; python_version < \"3\"'", True),
    ("first absent", False), ("'first>2.0'", False), ("'first[More]'", False),
    ("broken", False), ("strict", False)])
def test_pip_changes_nothing_where_all_is_installed(host, is_refused, asked, is_satisfied):
    assert (host.shell(f"pip install --no-index --dry-run {asked}").code == 0) == is_satisfied
    assert is_refused(f"pip install {asked}") == is_satisfied


@pytest.mark.parametrize("text, is_idle", [
    ("\ufeff# all\r\nFirst >= 1  # why\r\n\r\n-i https://example.org\r\n-r more.txt\r\n", True),
    ("first\nabsent\n", False), ("-e .\n", False), ("first @ file:///first.whl\n", False),
    ("first.whl\n", False), ("-r all.txt\n", False), ("#\rabsent\r", False),
    ("second==2.0 \\\n  --hash=sha256:0a \\\n  --hash=sha256:0b\n", True),
    ("first -i https://example.org\n", True), ("# no more \\\nabsent\n", False), ("absent\\", False),
    ("-r ${HOME}/all.txt\n", False), ("-c more.txt\n", False)])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_files_of_requirements_are_read(host, is_refused, text, is_idle, encoding):
    write(host.work / "lists/more.txt", "second\n")
    saved = text if encoding == "utf-8" else text.lstrip("\ufeff")
    (host.work / "lists/all.txt").write_bytes(saved.encode(encoding))
    assert is_refused("python -m pip install -r lists/all.txt") == is_idle


@pytest.mark.parametrize("lines", [
    "pip install -U first", "pip install --ignore-installed first", "PIP_UPGRADE=1 pip install first",
    "PIP_CONFIG_FILE=pip.conf pip install first", "pip install first $(cat more)", "pip install .",
    "pip uninstall -y second; pip install first", "pip install tqdm; pip install first",
    "echo absent >>all.txt; pip install -r all.txt", "./make-list; pip install -r all.txt",
    "pip config set install.upgrade true; pip install first"])
def test_a_line_that_may_install_all_the_same(host, is_refused, lines):
    host.write("pip.conf", "[install]\nforce_reinstall = true\n")
    host.write("all.txt", "first\n")
    os.symlink("/usr/bin/true", host.work / "make-list")
    assert not is_refused(lines)


@pytest.mark.parametrize("module", ["pip/__init__.py", "configparser.py", "zipfile.py", "sitecustomize.py"])
def test_asking_runs_none_of_the_users_code(host, is_refused, module):
    write(host.work / "own" / module, f"open('{host.work}/ran', 'w')\n")
    is_refused("PYTHONPATH=own python -m pip install first")
    assert not (host.work / "ran").exists()


@pytest.mark.parametrize("before, line, is_idle", [
    (":", "python -m venv env", True), (":", "python -m venv --clear env", False),
    ("sed -i s,/env,/moved, env/bin/activate", "python -m venv env", False),
    ("rm env/bin/python3.*", "python -m venv env", False),
    ("rm env/bin/pip", "python -m venv env", False), (":", "python -m venv new; mv new/lib env", False)])
def test_a_venv_that_is_made_again_keeps_its_packages(host, is_refused, before, line, is_idle):
    assert host.shell(before).code == 0
    assert is_refused(f"{line}\n. env/bin/activate\npython -m pip install first") == is_idle


def test_a_mistyped_file_of_requirements_is_named(host, is_refused):
    host.write("requirements.txt", "first\n")
    script = host.write("j.sh", "#!/bin/bash -e\npip install -r requirments.txt\npython train.py\n")
    found = check(host, "--skip=python", "--", script)
    assert found.said == "error batch.file" and "/requirements.txt" in found.job.stdout
    assert host.shell("bash -e j.sh").code == 1
    host.write("train.py", "")
    script.write_text("#!/bin/bash -e\n[ ! -f more.txt ] || pip install -r more.txt\npython train.py\n")
    assert check(host, "--skip=python", "--", script).said == ""


@pytest.mark.parametrize("line, is_malformed", [
    ("second=2.0=py311_0", True), ("second = 2.0", True), ("python 3.7", True), ("-r absent.txt", True),
    ("second == 2.0", False), ("second (>=2)", False), ("second\t# a=b", False),
    ("old; os_name == 'nt'", False), ("second -r=absent.txt", False),
    ("second===2.0+local", False), ("--find-links . second=2.0", False)])
def test_a_requirement_that_pip_cannot_read_is_named(host, is_refused, line, is_malformed):
    host.write("all.txt", f"first\n--use-feature=fast-deps\n{line}\n")
    host.write("train.py", "")
    script = host.write("j.sh", "#!/bin/bash -e\npip install --no-index -r all.txt\npython train.py\n")
    found = check(host, "--skip=python", "--", script)
    assert (host.shell("bash -e j.sh").code != 0) == is_malformed
    assert (found.said == "error batch.file" and "all.txt:3" in found.job.stdout) == is_malformed


def test_python_is_judged_after_a_pip_that_installs_nothing(host, is_refused):
    host.write("j.sh", "#!/bin/bash\npip install absent_package torch=2.3\npython train.py\n")
    assert "error script.import" in check(host, "--skip=python", "--", "bash", "j.sh").said
    for line in "pip install absent -C key=value", "pip install 'my own.whl'", "pip install absent$(cat pin)":
        assert not is_refused(line)


@pytest.mark.parametrize("line, why", [
    ("pip install absent", "line 3 may install packages"), ("make", "line 3 may install or change `python`"),
    ("cp new.py train.py", "line 3 may write what Python runs"),
    ("cp -r new absent_package", "line 3 may install or write what Python imports"),
    ("if [ -f x ]; then make; exit; fi; \\\nmake", "line 4 may install or change `python`"),
    (". ./more.sh", "line 2 of more.sh may install packages")])
def test_the_line_that_hides_python_is_named(host, is_refused, line, why):
    host.write("more.sh", "date\npip install absent\n")
    script = host.write("j.sh", f"#!/bin/bash\ncp a b\n{line}\ncp c d\npython train.py\n")
    assert why in check(host, "--skip=python", "--", script).job.stdout
