"""The interface that has been released, which must keep working."""

import tomllib

from . import paths

DATA = paths.CHECKOUT / "tests/data"
RELEASED = tomllib.loads((DATA / "released-interface.toml").read_text())
