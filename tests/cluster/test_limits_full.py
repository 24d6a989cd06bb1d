"""The limits that only a submission meets."""

from support import facts, paths


def test_a_list_of_hosts(cluster):
    facts.collect(cluster)
    cluster.write("job.sh", "#!/bin/bash\n#SBATCH --exclude=n[0-1000000]\npython3 -c pass\n")
    job = cluster.run(paths.TORCH_ENV, "check", "--env=cpu", "--partition=gpu", "job.sh")
    assert "--exclude has more than 1000000 names" in job.stderr, job
