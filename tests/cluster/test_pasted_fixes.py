"""A fix for a Python job is really pasted: it works on any path, and costs the user no byte."""

import os

import pytest

from support import paths
from support.files import write
from support.projects import Project, check, contents, fixes

ODD = os.fsdecode(b"-a\tb\nc'\\\xe9 $x")


def paste(cluster, fix, then="true"):
    return cluster.run("bash", "-c", f"{fix} && {then}")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_converting_a_large_script_keeps_the_original(cluster, encoding):
    text = "a = '\u6a21\u578b'\n" * 10000
    script = cluster.write(f"{ODD}/x.py", text.encode(encoding), 0o750)
    taken = cluster.write(f"{ODD}/x.py.orig", "older")
    fix = fixes(check(cluster, "python3", script))[0]
    if "ENCODING" in fix:
        before = contents(cluster.work)
        assert paste(cluster, fix.replace("ENCODING", "ascii")).code != 0
        assert contents(cluster.work) == before
    assert paste(cluster, fix.replace("ENCODING", encoding)).code == 0
    paste(cluster, fix.replace("ENCODING", "latin1"))
    assert script.read_text() == text and script.stat().st_mode & 0o777 == 0o750
    assert script.with_name("x.py.orig2").read_bytes() == text.encode(encoding)
    assert taken.read_text() == "older"


def test_removing_carriage_returns_keeps_the_original_and_the_link(cluster):
    text = b"#!/usr/bin/python3\r\nprint(1)\r\n"
    link = cluster.work / ODD
    link.symlink_to(cluster.write("x.py", text, 0o755))
    assert paste(cluster, fixes(check(cluster, link))[0], "./x.py").code == 0
    assert link.is_symlink() and text in contents(cluster.work).values()


def test_renaming_overwrites_nothing(cluster):
    cluster.write(f"{ODD}/random.py", "a = 1\n")
    other = cluster.write(f"{ODD}/my_random.py", "b = 2\n")
    fix = fixes(check(cluster, "python3", cluster.write(f"{ODD}/x.py", "")))[0]
    assert paste(cluster, fix).code == 0
    cluster.write(f"{ODD}/random.py", "c = 3\n")
    paste(cluster, fix)
    assert other.read_text() == "b = 2\n" and other.with_name("my_random2.py").read_text() == "a = 1\n"


def test_compiling_writes_nothing(cluster):
    script = cluster.write(f"{ODD}.py", "print(\n")
    fix = fixes(check(cluster, "python3", script))[0]
    assert "SyntaxError" in paste(cluster, fix).stderr
    script.write_text("print(1)\n")
    before = contents(cluster.work)
    job = paste(cluster, fix)
    assert (job.code, job.stdout, contents(cluster.work)) == (0, "", before)


def test_the_systems_python_gets_a_new_venv(cluster):
    taken = cluster.write("venv/pyvenv.cfg", "mine")
    fix = fixes(check(cluster, "/usr/bin/python3", "-c", "import absent"))[0]
    assert "--break-system-packages" not in fix
    job = paste(cluster, fix.replace("install absent", "--version"))
    assert f"{cluster.work}/venv2/" in job.stdout and taken.read_text() == "mine"


@pytest.mark.parametrize("name", ["annotationlib", "urllib2", "parser", "_C"])
def test_a_standard_name_is_never_installed(cluster, name):
    Project(cluster).activate()
    assert fixes(check(cluster, "python", "-c", f"import {name}, absent"))[0].endswith("pip install absent")


@pytest.mark.parametrize("python", ["python3", "python"])
@pytest.mark.parametrize("module", ["torch", "timm"])
def test_activating_the_environment_at_hand_comes_first(cluster, python, module):
    Project(cluster, ".venv").install(module, {f"{module}/__init__.py": ""})
    whole = Project(cluster, "venv")
    whole.install(module, {f"{module}/__init__.py": "", "extra.py": ""})
    cluster.write("helper.py", "")
    cluster.write("x.py", f"import os, helper, {module}\nfrom extra import *\n")
    cluster.env["PATH"] = str(write(paths.APPS / "bin/README", "").parent)
    (paths.APPS / "bin/python3").symlink_to("/usr/bin/python3")
    fix = fixes(check(cluster, python, "x.py"))[0]
    assert fix == f"source {whole.prefix}/bin/activate"
    assert cluster.run("/bin/bash", "-c", f"{fix} && {python} x.py").code == 0


def test_condas_list_is_at_hand(cluster, asset):
    conda = asset("miniforge")
    write(paths.HOME / ".conda/environments.txt", f"/gone\r\n\r\n{conda} \r\n{conda}/envs/llm  \r\n")
    Project(cluster).activate()
    cluster.write("x.py", "import six\n")
    fix = fixes(check(cluster))[0]
    assert "conda activate" in fix
    assert paste(cluster, fix, "python x.py").code == 0
