"""We split #SBATCH lines as the real sbatch does. Each side names the unknown profile that it was given."""

import re

HEADERS = [
    '#SBATCH --torch-env=one# note',
    '#SBATCH --torch-env="one# two"',
    r'#SBATCH --torch-env=one\#two',
    r"""#SBATCH --torch-env='one "two'" it's"\"x""",
    r"#SBATCH --torch-env='one\'two\\three'",
    '#SBATCH --torch-env=one\\',
    '#SBATCH\t--torch-env\tone',
    '#SBATCH--torch-env=one',
    '#SLURM --torch-env=one',
    '#SBATCH --torch-env\n#SBATCH one',
    '#SBATCH --torch-e one',
    '#SBATCH --torch-env=one -J "a --torch-env=two"',
    '#SBATCH --torch-env=one -J --torch-env=two',
    '#SBATCH --torch-env=one --job --torch-env=two',
    '#SBATCH --torch-env=one -HJ --torch-env=two',
    '#SBATCH --torch-env=one -JH --torch-env=two',
    '#SBATCH --torch-env=one --exclusive --torch-env=two',
    '#SBATCH --torch-env=one -k --torch-env=two',
    '#SBATCH --torch-env=one "" --torch-env=two',
    '#SBATCH --torch-env=one hetjob --torch-env=two',
    '#SBATCH -J "my hetjob test" --torch-env=one',
    '#SBATCH --torch-env=one\n #SBATCH --torch-env=two\n##SBATCH --torch-env=three\n#sbatch --torch-env=four',
    '#SBATCH --torch-env=one\n \t\n  # note\n#SBATCH --torch-env=two',
    '#SBATCH --torch-env=one\n:\n#SBATCH --torch-env=two',
]


def profile_named(job):
    found = re.search(r"error\[profile.unknown\]: (.*)", job.stderr)
    assert found, job
    return found[1]


def test_a_header_gives_the_profile_that_sbatch_finds_in_it(cluster):
    theirs, ours = {}, {}
    for header in HEADERS:
        cluster.write("job.sh", f"#!/bin/bash\n{header}\ntrue\n")
        theirs[header] = profile_named(cluster.run("sbatch", "--test-only", "job.sh"))
        ours[header] = profile_named(cluster.torch_env("check", "--", "job.sh"))
    assert ours == theirs
    assert "one# two" in theirs[HEADERS[1]]
