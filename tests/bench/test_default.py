"""What a partition's default adds to the start of a job that does not use PyTorch."""

from support import paths, rivals
from support.bench import at_most, command, medians
from support.manual import installed


def test_a_job_without_torch_under_a_default(cluster):
    python = rivals.torch_for(cluster, "env", "12.4.1", self_contained=True) / "python"
    installed(next(python.parents[1].glob("lib/python*/site-packages")), "tables", "1.0")
    cluster.write("tools.py", "import json\n")
    cluster.write("plain.py", "import os, tables, tools\n")
    cluster.write("maybe.py", "import os, tables, tools\ndef unused():\n    import torch\n")
    cluster.plugstack("optional", f"config={paths.SITE_LUA} default=first:auto")
    met = []
    # Both partitions have one node, and only the first has a default.
    for job, target in (("hostname", 1.5), (f"{python} plain.py", 1.5), (f"{python} maybe.py", 3)):
        taken = medians({partition: command("srun", "-p", partition, *job.split(), **cluster.as_user())
                         for partition in ("first", "second")})
        print(f"  {(taken['first'] - taken['second']) * 1e3:8.1f} ms more")
        ratio = taken["first"] / taken["second"]
        met.append(at_most(f"with a default / without, {job.split('/')[-1]}", ratio, target))
    assert all(met)
