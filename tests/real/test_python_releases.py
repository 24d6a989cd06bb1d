"""Rules that differ between releases of Python. Really running each script says whether it works."""

import pytest

from support.scripts import Script, absent, judge, syntax

ENCODINGS = {
    "GBK that has the shape of UTF-8": syntax("# \u8bad\u7ec3\nprint(1)\n".encode("gbk")),
    "GBK that only begins so": syntax("# \u8bad\u7ec3\u6a21\u578b\nprint(1)\n".encode("gbk")),
    "the word encoding": syntax(b"# the encoding of caf\xe9\nprint(1)\n"),
    "a coding line after code": syntax(b"a = 1\n# coding: latin-1\n# caf\xe9\n"),
    "a coding line after the byte": syntax(b"# caf\xe9\n# coding: latin-1\nprint(1)\n"),
    "the byte in the coding line": Script(b"# vim: fileencoding=latin-1 caf\xe9\nprint(1)\n"),
}
LAZY = {
    "keyword": Script("lazy import absent\nlazy from absent import a\n"),
    "list": Script("__lazy_modules__ = ['absent']\nimport absent\n"),
    "option": Script("import absent\n", arguments=("-X", "lazy_imports=all", "job/main.py")),
    "beside an eager one": absent("lazy import unused\nimport absent\n"),
}


@pytest.fixture
def newest(asset):
    return asset("newest-python") / "3.15/bin/python"


@pytest.mark.parametrize("release", ["3.8", "3.13", "3.15"])
@pytest.mark.parametrize("name", ENCODINGS)
def test_encodings(cluster, asset, name, release):
    pythons = asset("newest-python" if release == "3.15" else "pythons")
    judge(cluster, pythons / release / "bin/python", ENCODINGS[name])


@pytest.mark.parametrize("name", LAZY)
def test_lazy_imports(cluster, newest, name):
    judge(cluster, newest, LAZY[name])


def test_an_older_python_ignores_the_list_of_lazy_modules(cluster, asset):
    judge(cluster, asset("pythons") / "3.13/bin/python", absent(LAZY["list"].text))


def test_the_users_start_file_is_not_run(cluster, newest):
    cluster.env["PYTHONUSERBASE"] = str(cluster.work / "user")
    packages = "user/lib/python3.15/site-packages"
    hook = "import sys\ndef go():\n    open('ran', 'w')\n    sys.modules['made'] = sys\n"
    files = {f"{packages}/hook.start": "hook:go\n", f"{packages}/hook.py": hook}
    judge(cluster, newest, Script("import made\n", files=files))
