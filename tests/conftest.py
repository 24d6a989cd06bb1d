"""The fixtures of the cluster tests, the real-PyTorch tests and the benchmarks."""

import pytest

pytest.register_assert_rewrite("support.cases", "support.cluster", "support.nodes",
                               "support.scoreboard", "support.script_trial", "support.site_trees",
                               "support.sites", "support.small_site", "support.submission",
                               "support.tree_board")

from support import assets, paths  # noqa: E402
from support.cluster import Cluster  # noqa: E402
from support.modules import ModuleTree  # noqa: E402

ALL_SKIPPED = 77


@pytest.fixture
def cluster():
    """The private cluster, as new."""
    if not paths.inside_cluster():
        pytest.exit("these tests run in the private cluster: scripts/cluster -- pytest-3 FILE", returncode=4)
    fresh = Cluster()
    fresh.reset()
    return fresh


@pytest.fixture
def modules(cluster):
    """The site's module tree: empty, and on the user's MODULEPATH."""
    return ModuleTree(paths.APPS)


@pytest.fixture(scope="session")
def asset():
    """Gives the folder of an asset by name."""
    return assets.get


def pytest_sessionfinish(session, exitstatus):
    """A file whose tests were all skipped has shown nothing, so ctest must not count it as passed."""
    results = session.config.pluginmanager.get_plugin("terminalreporter").stats
    if exitstatus == pytest.ExitCode.OK and not results.get("passed") and results.get("skipped"):
        session.exitstatus = ALL_SKIPPED
