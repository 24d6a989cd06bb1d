"""The shape of python/torch_env_probe, which every job compiles afresh."""

import ast
import graphlib
import subprocess
import sys

import pytest

from support.files import write
from support.paths import CHECKOUT

PROBE = CHECKOUT / "python/torch_env_probe"


def imported_by(file):
    """Wherever the statement stands: at the top, in a function, or for the type checker alone."""
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            for name in [node.module] if node.module else [alias.name for alias in node.names]:
                yield name if (PROBE / f"{name}.py").exists() else "__init__"


def test_the_imports_have_no_cycle():
    graph = {file.stem: set(imported_by(file)) for file in PROBE.glob("*.py")}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("source") < order.index("walk") < order.index("__init__")


@pytest.mark.parametrize("text, more", [
    ("import json\nprint(json.dumps(1))\n", ""),
    ("from json import dumps\ndef main():\n    pass\n", "from_import flow"),
    ("import os\nos.getcwd()\nimport json\n", "effects harmless flow")])
def test_a_sound_job_loads_only_what_its_script_calls_for(tmp_path, text, more):
    code = ("import site, sys; before = set(sys.modules); import torch_env_probe as probe;"
            "probe.describe('', '', 'script', sys.argv[1]); print(*set(sys.modules) - before)")
    job = subprocess.run([sys.executable, "-BS", "-c", code, write(tmp_path / "x.py", text)],
                         cwd=PROBE.parent, capture_output=True, text=True)
    assert job.stdout.endswith("1\0end\0"), job.stderr
    loaded = {name.rpartition(".")[2] for name in job.stderr.split()} - {"_ast"}
    assert loaded == {"torch_env_probe", "search", "source", "start_up", "walk", *more.split()}
