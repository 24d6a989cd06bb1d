"""The unit tests' comparison of the model with the real ld.so, on 600 random library graphs."""

import os
import subprocess
from pathlib import Path

from support import paths


def test_the_real_loader_agrees():
    build = Path(os.environ.get("TORCH_ENV_BUILD") or paths.CHECKOUT / "build-scripts")
    done = subprocess.run([build / "bin/unit-tests", "[differential]"], capture_output=True, text=True,
                          errors="replace", env={**os.environ, "TORCH_ENV_GRAPHS": "600"})
    assert done.returncode == 0 and "All tests passed" in done.stdout, done.stdout[:20_000]
