"""Many drawn trees and job scripts: what runs without the option runs with it."""

import pytest

from support.drawn_jobs import hold_the_invariant


@pytest.mark.parametrize("seed", range(3, 90))
def test_what_runs_without_the_option_runs_with_it(cluster, seed):
    hold_the_invariant(cluster, seed)
