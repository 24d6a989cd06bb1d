"""The checks on the project itself can fail."""

import shutil
import subprocess
import sys

import pytest

from support.files import write
from support.paths import CHECKOUT


@pytest.mark.parametrize("file, header, allowed", [
    ("torch/a.cpp", "torch/a.hpp", True),
    ("torch/a.cpp", "loader/b.hpp", True),
    ("loader/a.cpp", "torch/b.hpp", False),
    ("loader/a.hpp", "node/b.hpp", False),
    ("loader/a.cpp", "../node/b.hpp", False),
    ("unlisted/a.cpp", "core/b.hpp", False),
])
def test_a_folder_includes_only_the_layers_above_it(tmp_path, file, header, allowed):
    write(tmp_path / file, f'#include "{header}"\n')
    result = subprocess.run([sys.executable, CHECKOUT / "scripts/check_layers.py", tmp_path],
                            capture_output=True, text=True)
    assert result.returncode == (0 if allowed else 1)
    assert (file in result.stderr) != allowed


@pytest.mark.parametrize("tests, code", [
    ("def test_a(): pass", 0),
    ("def misnamed(): pass", 5),
    ("import pytest\ndef test_a(): pytest.skip('no')", 77),
    ("import pytest\ndef test_a(): pytest.skip('no')\ndef test_b(): assert False", 1),
])
def test_a_file_that_runs_no_test_does_not_pass(tmp_path, tests, code):
    shutil.copy(CHECKOUT / "tests/conftest.py", tmp_path)
    result = subprocess.run([sys.executable, "-B", "-m", "pytest", write(tmp_path / "test_it.py", tests)],
                            env={"PYTHONPATH": CHECKOUT / "tests"}, capture_output=True, text=True)
    assert result.returncode == code, result.stdout
