"""The unit tests' comparison of the model with the real ld.so, on 600 random library graphs."""

import os
import subprocess

from support import paths


def test_the_real_loader_agrees():
    program = paths.HOST_BUILD / "bin/unit-tests"
    done = subprocess.run([program, "[differential]"], capture_output=True, text=True,
                          errors="replace", env={**os.environ, "TORCH_ENV_GRAPHS": "600"})
    assert done.returncode == 0 and "All tests passed" in done.stdout, done.stdout[:20_000]
