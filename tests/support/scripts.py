"""Small programs whose fate depends on Python's own rules. Really running each says whether it works."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import paths
from .cluster import Cluster
from .files import call


@dataclass
class Script:
    text: str | bytes
    # If it fails under some Python: the finding that must then refuse it.
    refused: str = ""
    # Instead, where the fault is not certain: the finding that must warn. Also allowed if it works.
    warned: str = ""
    files: dict[str, str | bytes] = field(default_factory=dict)
    arguments: tuple[str, ...] = ("job/main.py",)


def judge(cluster: Cluster, python: Path, script: Script) -> None:
    """Checks the script, then really runs it, and compares the two."""
    for name, text in {"job/main.py": script.text, **script.files}.items():
        cluster.write(name, text)
    call("chown", "-R", paths.USER, cluster.work)
    before = sorted(cluster.work.rglob("*"))
    check = cluster.torch_env("check", "--json", "--", python, *script.arguments)
    assert sorted(cluster.work.rglob("*")) == before, "the check wrote something"
    real = cluster.run(python, *script.arguments)

    report = json.loads(check.stdout)
    serious = {(finding["severity"], finding["id"]) for finding in report["findings"]
               if finding["severity"] in ("error", "warning")}
    if real.code == 0:
        assert serious <= {("warning", script.warned)}
    elif script.refused:
        assert serious == {("error", script.refused)}, real.stderr
    else:
        assert script.warned, f"it should have worked: {real.stderr}"
        assert serious == {("warning", script.warned)}, real.stderr
    assert check.code == (78 if real.code != 0 and script.refused else 0)


def absent(text: str | bytes, **options: Any) -> Script:
    return Script(text, "script.import", **options)


def syntax(text: str | bytes, **options: Any) -> Script:
    return Script(text, "script.syntax", **options)


def typed(text: str | bytes, **options: Any) -> Script:
    return Script(text, "script.annotation", **options)


def doubtful(text: str | bytes, **options: Any) -> Script:
    return Script(text, warned="script.import", **options)


def provided(text: str, **files: Any) -> Script:
    """The text makes lib/extra.py importable."""
    return Script(f"import os, sys\n{text}\nimport extra\n", files={"lib/extra.py": "", **files})


ROOT = "os.path.dirname(os.path.dirname(os.path.abspath(__file__)))"
PREAMBLE = '''"""Trains."""
import logging, os, warnings
from collections import namedtuple
from functools import lru_cache
os.environ["A"] = os.environ.get("B", "1")
warnings.filterwarnings("ignore")
log = logging.getLogger(__name__)
Pair = namedtuple("Pair", "a b")
@lru_cache(None)
def size():
    raise SystemExit
class Net:
    @property
    def depth(self):
        return 1
print("start {}".format(os.getcwd()))
'''

SCRIPTS = {
    # Imports that are certain.
    "absent": absent("import os, absent\n"),
    "absent after a usual preamble": absent(PREAMBLE + "import absent\n"),
    "absent after reading options": absent(
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('--hidden', type=int)\n"
        "p.parse_args()\nimport absent\n", arguments=("job/main.py", "--hidden", "3")),
    "absent after writing a file": absent("open('started', 'w').write('1')\nimport absent\n"),
    "absent after a harmless function": absent(
        "from util import register\n@register\ndef net():\n    pass\nimport absent\n",
        files={"job/util.py": "ALL = {}\ndef register(f):\n    ALL[f.__name__] = f\n    return f\n"}),
    "absent in the main block": absent("if __name__ == '__main__':\n    import absent\n"),
    "absent in a class": absent("class A:\n    import absent\n"),
    "absent in an own module": absent("import util\n", files={"job/util.py": PREAMBLE + "import absent\n"}),
    "absent behind relative imports": absent("from pkg import a\n", files={
        "job/pkg/__init__.py": "", "job/pkg/a.py": "from .b import c\n",
        "job/pkg/b.py": "import absent\nc = 1\n"}),
    "absent in a namespace package": absent("import space.a\n", files={"job/space/a.py": "import absent\n"}),
    "absent submodule": absent("import pkg.absent\n", files={"job/pkg/__init__.py": ""}),
    "absent the second time": absent("try:\n    import util\nexcept ImportError:\n    pass\nimport util\n",
                                     files={"job/util.py": "import absent\n"}),
    "absent after a known path edit": absent(f"import os, sys\nsys.path.append({ROOT})\nimport util\n",
                                             files={"util.py": "import absent\n"}),
    "absent after an installed package": absent("import pip, absent\n"),
    "absent name in a standard module": absent("from shlex import absent_name\n"),
    "absent standard submodule": absent("import email.absent\n"),
    "in the working directory only": absent("import util\n", files={"util.py": ""}),
    "only a folder of data": absent(
        "import pip\nfrom datasets import load\n", files={"job/datasets/a.csv": ""}),
    "relative in a script": absent("from . import util\n", files={"job/util.py": ""}),
    "beside an isolated script": absent(
        "import util\n", files={"job/util.py": ""}, arguments=("-I", "job/main.py")),
    "installed, without site": absent("import pip\n", arguments=("-S", "job/main.py")),
    "in newer Pythons only": absent("import tomllib\n"),
    "in older Pythons only": absent("import imp\n"),
    "code": absent("", arguments=("-c", "import absent")),
    "module": absent("from . import absent_part, main\nimport absent\n", arguments=("-m", "job.main"),
                     files={"job/absent_part.py": ""}),
    "absent module": absent("", arguments=("-m", "absent")),
    "package without __main__": absent("", files={"job/__init__.py": ""}, arguments=("-m", "job")),
    "folder": absent("", files={"job/__main__.py": "import absent\n"}, arguments=("job",)),
    "absent script": Script("", "script.missing", arguments=("job/absent.py",)),
    "folder without __main__": Script("", "script.missing", arguments=("job",)),
    # Imports that are not.
    "caught": Script("try:\n    import absent\nexcept ImportError:\n    pass\n"),
    "caught around an own module": Script("try:\n    import util\nexcept Exception:\n    pass\n",
                                          files={"job/util.py": "import absent\n"}),
    "suppressed": Script("import contextlib\nwith contextlib.suppress(ImportError):\n    import absent\n"),
    "conditional": Script("import sys\nif sys.platform == 'win32':\n    import absent\n"),
    "for type checkers": Script("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import absent\n"),
    "in an idle function": Script("def f():\n    import absent\n"),
    "in an idle loop": Script("for _ in ():\n    import absent\n"),
    "in a module's main block": Script("import util\n", files={
        "job/util.py": "if __name__ == '__main__':\n    import absent\n"}),
    "after a return": Script("def main():\n    if 1:\n        return\n    import absent\nmain()\n"),
    "in main()": doubtful("import sys\ndef main():\n    import absent\nsys.exit(main())\n"),
    "after exit": doubtful("import sys\nsys.exit(0)\nimport absent\n"),
    "after a conditional exit": doubtful(
        "import os\nif 'A' not in os.environ:\n    raise SystemExit\nimport absent\n"),
    "after exit by another name": doubtful("from sys import exit as print\nprint(0)\nimport absent\n"),
    "after exit in a module": doubtful("import util, absent\n", files={"job/util.py": "quit()\n"}),
    "after exit in a decorator": doubtful(
        "def run(f):\n    exit()\n@run\ndef main():\n    pass\nimport absent\n"),
    "after exit in an inherited hook": doubtful(
        "class A:\n    def __init_subclass__(cls):\n        exit()\nclass B(A):\n    pass\nimport absent\n"),
    "after exit in a starred name": doubtful("from util import *\nprint()\nimport absent\n",
                                             files={"job/util.py": "def print():\n    exit()\n"}),
    "after --help": doubtful("import argparse\nargparse.ArgumentParser().parse_args()\nimport absent\n",
                             arguments=("job/main.py", "--help")),
    "after --version": doubtful(
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('-V', action='version', version='')\n"
        "p.parse_args()\nimport absent\n", arguments=("job/main.py", "-V")),
    "after exit in a callback": doubtful("def call(print):\n    print()\ncall(exit)\nimport absent\n"),
    "after exit in a recursion": doubtful(
        "def f(n):\n    return f(n - 1) if n else exit()\nf(3)\nimport absent\n"),
    "after exec": Script("import os\nos.execv('/bin/true', ['true'])\nimport absent\n"),
    "absent name in an own module": doubtful("from util import absent\n", files={"job/util.py": ""}),
    "attribute before submodule": Script("from pkg import a\n", files={
        "job/pkg/__init__.py": "a = 1\n", "job/pkg/a.py": "import absent\n"}),
    "circular": Script("import a\n", files={"job/a.py": "import b\n", "job/b.py": "import a, main\n"}),
    "registered by a standard module": Script("import os.path, xml.parsers.expat.errors, collections.abc\n"),
    "made by a standard module": Script(
        "from signal import SIGINT\nfrom socket import AF_INET\nfrom re import I\n"),
    # Modules that the program provides for itself.
    "appended": provided(f"sys.path.append(os.path.join({ROOT}, 'lib'))"),
    "inserted by pathlib": provided("from pathlib import Path\nTOP = Path(__file__).resolve().parents[1]\n"
                                    "sys.path.insert(0, str(TOP / 'lib'))"),
    "added if absent": provided("if 'lib' not in sys.path:\n    sys.path.append('lib')"),
    "added in place": provided("sys.path += ['lib']"),
    "added by a slice": provided("sys.path[:0] = ['lib']"),
    "added through an alias": provided("p = sys.path\np.append('lib')"),
    "added through an imported name": provided("from sys import path\npath.extend(['lib'])"),
    "added through an alias of sys": provided("s = sys\ns.path = s.path + ['lib']"),
    "added from a reassigned name": provided("d = 'no'\nif d:\n    d = 'lib'\nsys.path.append(d)"),
    "added from a module's name": provided("d = 'no'\nfrom util import d\nsys.path.append(d)",
                                           **{"job/util.py": "d = 'lib'\n"}),
    "added after chdir": provided("os.chdir('lib')\nsys.path.append('.')"),
    "added by a function": provided("def f():\n    sys.path.append('lib')\nf()"),
    "added by a module": provided("import util", **{"job/util.py": "import sys\nsys.path.append('lib')\n"}),
    "added by a guarded module": provided("try:\n    import util\nexcept ImportError:\n    pass",
                                          **{"job/util.py": "import sys\nsys.path.append('lib')\n"}),
    "added by site": provided("import site\nsite.addsitedir('lib')"),
    "added by exec": provided("exec('sys.path.append(\"lib\")')"),
    "added in a default": provided("def f(a=sys.path.append('lib')):\n    pass"),
    "written": doubtful("open('job/extra.py', 'w').close()\nimport extra\n"),
    "put in sys.modules": provided("sys.modules['extra'] = os"),
    "installed by a command": provided("os.system('cp lib/extra.py job; sleep 0.01')\n"
                                       "import importlib\nimportlib.invalidate_caches()"),
    "in a package with a wider path": Script("import pkg.extra\n", files={
        "job/pkg/__init__.py": "__path__ += ['lib']\n", "lib/extra.py": ""}),
    "in a package that was ahead of the path edit": Script(
        "import pkg, sys\nsys.path.insert(0, 'lib')\nimport pkg.a\n",
        files={"job/pkg/__init__.py": "", "job/pkg/a.py": "", "lib/pkg/__init__.py": "import absent\n"}),
    "in a namespace that the path edit widens": Script(
        "import space.a, sys\nsys.path.append('lib')\nimport space.b\n",
        files={"job/space/a.py": "", "lib/space/b.py": ""}),
    # Syntax and encodings.
    "typing mistake": syntax("print('a'\n"),
    "misplaced return": syntax("return\n"),
    "print statement": syntax("import util\n", files={"job/util.py": "print 'a'\n"}),
    "tabs and spaces": syntax("if 1:\n\ta = 1\n        b = 2\n"),
    "walrus": syntax("if (a := 1):\n    pass\n"),
    "match": syntax("match 1:\n    case 1:\n        pass\n"),
    "type parameters": syntax("def f[T](a: T):\n    pass\n"),
    "newer syntax in an idle module": Script("import sys\nif sys.version_info >= (4,):\n    import util\n",
                                             files={"job/util.py": "def f[T]: ?\n"}),
    "CRLF and BOM": absent(b"\xef\xbb\xbf#!/usr/bin/env python\r\nimport os\r\nimport absent\r\n"),
    "declared encoding": absent("# coding: gbk\na = '\u8bad\u7ec3'\nimport absent\n".encode("gbk")),
    "sound, in a declared encoding": Script("# -*- coding: latin-1 -*-\na = '\xe9'\n".encode("latin-1")),
    "undeclared encoding": syntax("a = 1  # caf\xe9\n".encode("latin-1")),
    "undeclared encoding in a string": syntax("a = '\u8bad\u7ec3'\n".encode("gbk")),
    "unknown encoding": syntax("# coding: absent\n"),
    "UTF-16": syntax("import os\n".encode("utf-16")),
    "invalid escape": Script("a = '\\d'\n"),
    "odd path": absent(
        "", files={"d\xe9j\xe0 vu/a b.py": "import absent\n"}, arguments=("d\xe9j\xe0 vu/a b.py",)),
    "skipped first line": Script("not Python at all\n", arguments=("-x", "job/main.py")),
    "empty": Script(""),
    # Types.
    "union": typed("def f(a: int | None = None):\n    pass\n"),
    "union in a field": typed("class A:\n    a: str | None = None\n"),
    "union within a generic": typed("from typing import List\ndef f() -> List[int | str]:\n    pass\n"),
    "union of an own class": typed("import util\n", files={
        "job/util.py": "class A:\n    pass\nclass B:\n    def f(self, *a: A | None):\n        pass\n"}),
    "union as an alias": typed("Size = int | None\n"),
    "builtin generic": typed("def f(a: dict[str, int]):\n    pass\n"),
    "postponed": syntax("from __future__ import annotations\ndef f(a: list[int] | None):\n    pass\n"),
    "quoted": Script("def f(a: 'int | None'):\n    pass\n"),
    "never evaluated": Script("def f():\n    a: int | None = 1\n    def g(b: int | None):\n        pass\n"),
    "of a local": Script("def f():\n    import os\n    a: int | None = 1\nf()\n"),
    "flags": Script("import re\nA = re.I | re.M\ndef f(a: 1 | 2 = A | A):\n    pass\n"),
    "shadowed builtin": Script("list = {int: 1}\nint2 = list[int]\n"),
    "shadowed by a parameter": Script("def f(list):\n    import os\n    a = list[0]\nf([1])\n"),
    "provided by a metaclass": Script(
        "class M(type):\n    def __or__(a, b):\n        return a\nclass A(metaclass=M):\n    pass\n"
        "def f(a: A | None):\n    pass\n", warned="script.annotation"),
}
