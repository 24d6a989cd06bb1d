"""The unit tests' comparison of the reader with real bash, on 20,000 made-up scripts."""

import os
import subprocess

from support import paths

COUNT = 20_000


def test_real_bash_agrees():
    program = paths.HOST_BUILD / "bin/unit-tests"
    done = subprocess.run([program, "[against-bash]"], capture_output=True, text=True,
                          errors="replace", env={**os.environ, "TORCH_ENV_MADE_SCRIPTS": str(COUNT)})
    assert done.returncode == 0 and f" of {COUNT} scripts" in done.stdout, done.stdout[:20_000]
