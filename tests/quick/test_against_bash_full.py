"""The unit tests' comparison of the reader with real bash, on 20,000 made-up scripts."""

import os
import subprocess
from pathlib import Path

from support import paths

COUNT = 20_000


def test_real_bash_agrees():
    build = Path(os.environ.get("TORCH_ENV_BUILD") or paths.CHECKOUT / "build-scripts")
    done = subprocess.run([build / "bin/unit-tests", "[against-bash]"], capture_output=True, text=True,
                          errors="replace", env={**os.environ, "TORCH_ENV_MADE_SCRIPTS": str(COUNT)})
    assert done.returncode == 0 and f" of {COUNT} scripts" in done.stdout, done.stdout[:20_000]
