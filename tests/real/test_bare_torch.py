"""With no site.lua, the option alone runs a torch that lacks libcudart, cuDNN, NCCL and its libstdc++."""

import pytest

from support import main_job, paths, story
from support.site_trees import assert_right_modules
from support.sites import SCRIPT
from support.tree_board import real_site

WHERE_FROM = r"""
import re
maps = open("/proc/self/maps").read()
print(*set(re.findall(r"/\S+/lib(?:cudart|cudnn|nccl|stdc\+\+)\.so", maps)))
"""


@pytest.mark.parametrize("tree", ["easybuild_flat", "easybuild_hierarchy"])
def test_the_option_alone(cluster, tree):
    site, answer = real_site(cluster, tree)
    cluster.write("x.py", SCRIPT + story.SCRIPT + WHERE_FROM)
    paths.SITE_LUA.unlink()
    cluster.plugstack("optional", "")
    with main_job.hardware_in_place(cluster):
        without = cluster.srun("--gres=gpu:1", "python", "x.py")
        assert without.code == 1 and "cannot open shared object file" in without.stderr, without
        job = cluster.srun("--torch-env=cu121", "--gres=gpu:1", "python", "x.py")

    assert job.state == "COMPLETED" and story.SCRIPT_RAN in job.stdout and "cuDNN 8907" in job.stdout, job
    libraries = job.stdout.splitlines()[-1].split()
    assert len(libraries) == 4 and all(path.startswith(str(site.root)) for path in libraries), job
    assert_right_modules(job, cluster, site, answer, self_contained=False)
