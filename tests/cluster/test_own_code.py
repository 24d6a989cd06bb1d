"""Judging a Python job runs none of the user's code, changes none of their files and shows no secret."""

import json
import sys
from pathlib import Path

import pytest

from support import paths
from support.files import write
from support.projects import Project, check, serious

TOKEN = "hf_MARKED"
FOLDER = {"url": "file:///home/alice/project", "dir_info": {}}
SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
USER_SITE = f".local/{SITE}"
REFUSED, WARNED = [("error", "script.import")], [("warning", "script.import")]


@pytest.fixture
def project(cluster):
    return Project(cluster).activate()


@pytest.fixture
def tripwire(cluster):
    """A trial's own guard on files does not see what a shell does, so only not running this passes."""
    return f"import os; os.system('touch {cluster.work}/ran')\n"


@pytest.mark.parametrize("origin", [
    FOLDER, {"url": "https://example.org/a.git", "vcs_info": {}},
    {"url": "https://example.org/main.zip", "archive_info": {}},
    {"url": "file:///home/alice/project/dist/mine-1-py3-none-any.whl", "archive_info": {}},
    "no record", "PYTHONPATH", "editable"], ids=str)
@pytest.mark.parametrize("imported", ["mine", "published"])
def test_a_trial_never_imports_the_users_package(cluster, project, tripwire, origin, imported):
    project.install("published", {"published.py": "import mine\n"})
    if origin == "no record":
        project.write("mine.py", tripwire)
    elif origin == "PYTHONPATH":
        cluster.env["PYTHONPATH"] = str(cluster.write("lib/mine.py", tripwire).parent)
    elif origin == "editable":
        project.install("mine", {"mine.pth": str(cluster.write("src/mine.py", tripwire).parent)}, FOLDER)
    else:
        project.install("mine", {"mine.py": tripwire}, origin)
    cluster.write("x.py", f"import {imported}, absent\n")
    assert serious(check(cluster)) in (WARNED, [])


@pytest.mark.parametrize("origin, installer", [
    (None, "pip"), (FOLDER, "conda"),
    ({"url": "file:///apps/wheels/theirs-1-cp311-cp311-linux_x86_64.whl", "archive_info": {}}, "pip")])
def test_a_published_package_is_really_imported(cluster, project, origin, installer):
    project.install("theirs", {"theirs.py": "import sys\nsys.modules['made'] = sys\n"}, origin, installer)
    cluster.write("x.py", "import theirs, made\n")
    assert serious(check(cluster)) == []
    cluster.write("x.py", "import theirs, absent\n")
    assert serious(check(cluster)) == REFUSED


def test_what_conda_or_the_site_installed_needs_no_record(cluster, project):
    project.write("condas.py", "import sites\n")
    cluster.write("env/conda-meta/condas.json", json.dumps({"files": [f"{SITE}/condas.py"]}))
    cluster.env["PYTHONPATH"] = str(write(paths.APPS / "site-packages/sites.py", "a = 1\n").parent)
    cluster.write("x.py", "import condas, absent\n")
    assert serious(check(cluster)) == REFUSED


def test_what_a_package_writes_goes_to_a_folder_that_is_removed(cluster, project):
    project.install("messy", {"messy.py": (
        "import os\nopen('train.log', 'w')\nos.makedirs(os.path.expanduser('~/.triton'))\n"
        "os.system('mkdir -p ${XDG_CACHE_HOME:-~/.cache}/messy')\nraise SystemExit(os.getcwd())\n")})
    project.install("torch", {"torch/__init__.py": "import messy\n"})
    cluster.env["XDG_CACHE_HOME"] = str(cluster.work / "cache")
    cluster.write("train.log", "a week's results")
    cluster.write("x.py", "import torch\n")
    said = check(cluster)["findings"][0]["evidence"]["python_says"]
    folder = Path(said.removeprefix("SystemExit: "))
    assert folder.is_absolute() and not folder.exists()


def test_a_package_cannot_write_to_a_cache_that_a_variable_names(cluster, project):
    project.install("messy", {"messy.py": "import os\nos.mkdir(os.environ['MESSY_CACHE'])\n"})
    cluster.env["MESSY_CACHE"] = str(cluster.work / "cache")
    cluster.write("x.py", "import messy, absent\n")
    assert serious(check(cluster)) == WARNED


def test_a_package_that_puts_the_working_directory_on_the_path(cluster, project):
    project.install("rooted", {"rooted.py": "import os, sys\nsys.path.append(os.getcwd())\n"})
    cluster.write("model.py", "")
    cluster.write("tools/x.py", "import rooted, model\n")
    assert serious(check(cluster, "python", "tools/x.py")) == []


def test_setuptools_puts_its_vendored_packages_on_the_path(cluster, asset):
    cluster.write("x.py", "import setuptools\nimport more_itertools\n")
    python = asset("small-packages") / "bin/python"
    assert serious(check(cluster, python, "x.py")) == []
    assert cluster.run(python, "x.py").code == 0


@pytest.mark.parametrize("hook", ["lib/sitecustomize.py", f"{USER_SITE}/usercustomize.py",
                                  f"{USER_SITE}/hook.pth"])
def test_start_up_code_is_read_and_not_run(cluster, tripwire, hook):
    cluster.env.update(PYTHONPATH=str(cluster.work / "lib"), PYTHONUSERBASE=str(cluster.work / ".local"))
    cluster.write("x.py", "import made\n")

    def verdict(text):
        cluster.write(hook, text)
        found = serious(check(cluster, "python3", "x.py"))
        assert (cluster.run("python3", "x.py").code != 0) == bool(found)
        return found

    assert verdict(tripwire.strip() + "; import sys; sys.modules['made'] = sys\n") == []
    assert (cluster.work / "ran").exists()
    folder = cluster.write("more/made.py", "").parent
    assert verdict(f"import sys; sys.path.append('{folder}')\n") == []
    assert verdict("import sys; sys.path.append('/elsewhere')\n") == REFUSED


def test_the_hooks_of_the_site_and_of_published_packages_run(cluster, project):
    provide = "import sys; sys.modules['{}'] = sys\n".format
    project.install("theirs", {"a1_theirs.pth": provide("one")})
    cluster.env["PYTHONPATH"] = str(write(paths.APPS / "lib/sitecustomize.py", provide("two")).parent)
    cluster.write("x.py", "import one, two, absent\n")
    report = check(cluster)
    assert serious(report) == REFUSED
    assert "'absent'" in report["findings"][0]["summary"]


def test_an_editable_install_is_followed_without_its_hook(cluster, project, tripwire):
    source = cluster.write("src/mine/__init__.py", "import absent\n").parent
    project.install("mine", {
        "__editable__.mine-1.pth": "import __editable___mine_finder; __editable___mine_finder.install()",
        "__editable___mine_finder.py": f"{tripwire}MAPPING: dict[str, str] = {{'mine': '{source}'}}\n"},
        FOLDER)
    cluster.write("x.py", "import mine\n")
    assert check(cluster)["findings"][0]["evidence"]["at"] == f"{source}/__init__.py:1"


def test_a_warning_filter_imports_nothing(cluster, project, tripwire):
    cluster.env.update(PYTHONPATH=str(cluster.write("lib/mine.py", tripwire).parent),
                       PYTHONWARNINGS="ignore::mine.A")
    assert serious(check(cluster, "python", "-Wignore::mine.B", "-c", "import absent")) == REFUSED


def test_the_users_wrapper_is_not_run(cluster):
    wrapper = cluster.write("bin/python", '#!/bin/sh\ntouch ran\nexec python3 "$@"\n', 0o755)
    assert "your own" in check(cluster, "env", wrapper, "-c", "pass")["not_checked"][0]["reason"]


def test_no_child_has_the_code_or_an_argument_on_its_command_line(cluster, project):
    seen = write(paths.SCRATCH.resolve() / f"{cluster.work.name}.seen", "", 0o666)
    spy = write(paths.APPS / "bin/python", f'#!/bin/sh\necho "$@" >>{seen}\nexec python "$@"\n', 0o755)
    project.install("theirs", {"theirs.py": ""})
    code = f"import sys; sys.path.append('{TOKEN}'); import theirs, absent"
    report = check(cluster, "env", spy, f"-X{TOKEN}", "-W", f"ignore:{TOKEN}", "-c", code, TOKEN)
    assert serious(report) == REFUSED
    assert "trial" in seen.read_text()
    assert TOKEN not in seen.read_text() + json.dumps(report)


@pytest.mark.parametrize("text", [
    f"import absent; login('{TOKEN}')", f"import absent  # {TOKEN}", f"login('a\\'{TOKEN}'",
    f'print "{TOKEN}"', f"key = \u201c{TOKEN}\u201d", f"export KEY={TOKEN}", f'a = """\n{TOKEN}""" +',
    f'a = """\n{TOKEN}"""; import absent', f"a = '\\\n{TOKEN}'; import absent"])
def test_no_report_repeats_a_token(cluster, asset, project, text):
    """Another environment is active, so one fix names its Python."""
    cluster.write("x.py", text)
    for target in (["x.py"], ["-c", text]):
        report = check(cluster, asset("pythons") / "3.8/bin/python", *target, "--hub_token", TOKEN)
        assert report["verdict"] == "fail"
        assert TOKEN not in json.dumps(report)


@pytest.mark.parametrize("text, shown", [
    ("import os, absent2  # ours", "import os, absent2"), ("pin = 4711; import absent", "pin = ...")])
def test_a_line_is_quoted_as_far_as_its_first_value(cluster, project, text, shown):
    cluster.write("x.py", text)
    assert check(cluster)["findings"][0]["evidence"]["line"] == shown


@pytest.mark.parametrize("name, code", [
    ("mine.py", "runpy.run_path(mine)"),
    ("mine.py", "exec(open(mine).read())"),
    ("mine.py", "exec(compile(pathlib.Path(mine).read_text().replace('touch', ' touch'), 'a', 'exec'))"),
    ("mine.py", "shutil.copy(mine, 'copied.py'); runpy.run_path('copied.py')"),
    ("mine.py", "subprocess.run([sys.executable, mine])"),
    ("mine.py", "subprocess.run([sys.executable, '-m', 'mine'], cwd=os.path.dirname(mine))"),
    ("mine.conf", "exec('a = 1\\n' + open(mine).read())"),
    ("my hook", "subprocess.run(mine)"),
    ("my hook", "os.system(f'true;\"{mine}\" >/dev/null')"),
    ("hook", "os.system('sh $MINE')"),
    ("bin/hook", "os.waitpid(os.posix_spawnp('hook', ['hook'], os.environ), 0)")])
def test_a_trial_runs_no_file_of_the_users_that_a_package_names(cluster, project, tripwire, name, code):
    mine = cluster.write(name, tripwire if "." in name else f"#!/bin/sh\ntouch {cluster.work}/ran\n", 0o755)
    cluster.env.update(MINE=str(mine), PATH=f"{cluster.work}/bin:{cluster.env['PATH']}")
    project.install("published", {"published.py": (
        f"import os, pathlib, runpy, shutil, subprocess, sys\nmine = os.environ['MINE']\n{code}\n")})
    cluster.write("x.py", "import published, absent\n")
    assert serious(check(cluster)) == WARNED
    cluster.run("python", "x.py")
    assert (cluster.work / "ran").exists()


def test_a_package_may_read_settings_quote_the_script_and_ask_the_system(cluster, project):
    cluster.env["SETTINGS"] = str(cluster.write("settings.toml", "name = 'run (1)'\n"))
    project.install("published", {"published.py": (
        "import inspect, os, platform\nopen(os.environ['SETTINGS']).read()\neval('1')\n"
        "assert any('published, ' in str(frame.code_context) for frame in inspect.stack()[1:])\n"
        "platform.processor(), platform.architecture()\n")})
    cluster.write("x.py", "import published, absent\n")
    assert serious(check(cluster)) == REFUSED
