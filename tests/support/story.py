"""A site with real modules and a profile of its own, and a user's script."""

from pathlib import Path

from . import assets
from .cluster import Cluster
from .environments import activated

# cu121 pins no modules, so they are chosen by rule.
SITE = """\
profiles = {
  cu121 = { default_gres = "gpu:1" },
  ["cu121-old-gcc"] = { cuda = "12.1", default_gres = "gpu:1",
                        modules = { "gcc/10.2.1", "cuda/12.1.1", "cudnn/8.9.2" } },
},"""

SCRIPT = """\
import os

import torch

print("torch", torch.__version__, "CUDA", torch.version.cuda, "cuDNN", torch.backends.cudnn.version())
modules = os.environ.get("TORCH_ENV_LENT") or os.environ.get("LOADEDMODULES", "")
print("modules:", *sorted(modules.split(":")))
print("GPUs allocated:", os.environ.get("CUDA_VISIBLE_DEVICES"))
x = torch.arange(4.0, requires_grad=True)
(x * x).sum().backward()
print("gradient:", x.grad.tolist())
"""
SCRIPT_RAN = "gradient: [0.0, 2.0, 4.0, 6.0]"


def set_up(cluster: Cluster, environment: Path) -> None:
    cluster.site(SITE)
    cluster.modulepath(assets.get("site-modules") / "modulefiles")
    cluster.env.update(activated(environment))
    cluster.write("x.py", SCRIPT)
