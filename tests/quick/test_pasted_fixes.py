"""A fix for a Python job is really pasted: it works on any path, and costs the user no byte."""

import os

import pytest

from support.files import write
from support.projects import Project, check, contents, fixes

ODD = os.fsdecode(b"-a\tb\nc'\\\xe9 $x")


def paste(host, fix, then="true"):
    return host.run("bash", "-c", f"{fix} && {then}")


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_converting_a_large_script_keeps_the_original(host, encoding):
    text = "a = '\u6a21\u578b'\n" * 10000
    script = host.write(f"{ODD}/x.py", text.encode(encoding), 0o750)
    taken = host.write(f"{ODD}/x.py.orig", "older")
    fix = fixes(check(host, "python3", script))[0]
    if "ENCODING" in fix:
        before = contents(host.work)
        assert paste(host, fix.replace("ENCODING", "ascii")).code != 0
        assert contents(host.work) == before
    assert paste(host, fix.replace("ENCODING", encoding)).code == 0
    paste(host, fix.replace("ENCODING", "latin1"))
    assert script.read_text() == text and script.stat().st_mode & 0o777 == 0o750
    assert script.with_name("x.py.orig2").read_bytes() == text.encode(encoding)
    assert taken.read_text() == "older"


def test_removing_carriage_returns_keeps_the_original_and_the_link(host):
    text = b"#!/usr/bin/python3\r\nprint(1)\r\n"
    link = host.work / ODD
    link.symlink_to(host.write("x.py", text, 0o755))
    assert paste(host, fixes(check(host, link))[0], "./x.py").code == 0
    assert link.is_symlink() and text in contents(host.work).values()


def test_renaming_overwrites_nothing(host):
    host.write(f"{ODD}/random.py", "a = 1\n")
    other = host.write(f"{ODD}/my_random.py", "b = 2\n")
    fix = fixes(check(host, "python3", host.write(f"{ODD}/x.py", "")))[0]
    assert paste(host, fix).code == 0
    host.write(f"{ODD}/random.py", "c = 3\n")
    paste(host, fix)
    assert other.read_text() == "b = 2\n" and other.with_name("my_random2.py").read_text() == "a = 1\n"


def test_compiling_writes_nothing(host):
    script = host.write(f"{ODD}.py", "print(\n")
    fix = fixes(check(host, "python3", script))[0]
    assert "SyntaxError" in paste(host, fix).stderr
    script.write_text("print(1)\n")
    before = contents(host.work)
    job = paste(host, fix)
    assert (job.code, job.stdout, contents(host.work)) == (0, "", before)


@pytest.mark.parametrize("name", ["annotationlib", "urllib2", "parser", "_C"])
def test_a_standard_name_is_never_installed(host, name):
    Project(host).activate()
    assert fixes(check(host, "python", "-c", f"import {name}, absent"))[0].endswith("pip install absent")


@pytest.mark.parametrize("python", ["python3", "python"])
@pytest.mark.parametrize("module", ["torch", "timm"])
def test_activating_the_environment_at_hand_comes_first(host, python, module):
    Project(host, ".venv").install(module, {f"{module}/__init__.py": ""})
    whole = Project(host, "venv")
    whole.install(module, {f"{module}/__init__.py": "", "extra.py": ""})
    host.write("helper.py", "")
    host.write("x.py", f"import os, helper, {module}\nfrom extra import *\n")
    host.env["PATH"] = str(write(host.apps / "bin/README", "").parent)
    (host.apps / "bin/python3").symlink_to("/usr/bin/python3")
    fix = fixes(check(host, python, "x.py"))[0]
    assert fix == f"source {whole.prefix}/bin/activate"
    assert host.run("/bin/bash", "-c", f"{fix} && {python} x.py").code == 0
