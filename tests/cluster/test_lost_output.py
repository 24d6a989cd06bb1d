"""A command whose output cannot be written says so, and fails."""

import pytest


@pytest.mark.parametrize("words", ["list --json", "explain", "--version", "run --env cpu --json touch ran"])
def test_a_full_disk_is_our_failure(cluster, words):
    job = cluster.run("sh", "-c", f"torch-env {words} >/dev/full")
    assert job.code == 70 and "cannot write to standard output: No space left on device" in job.stderr, job
    assert not (cluster.work / "ran").exists()
