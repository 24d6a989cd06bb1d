"""torch_npu as a backend that `import torch` loads by itself, which needs a second, newer torch."""

from support.nodes import Node
from support.vendors import AscendDriver, cann_for, two_npus


def test_an_autoloaded_torch_npu_beside_a_cuda_build(cluster, asset):
    python, wheel = asset("pypi-cu124") / "bin/python", asset("torch-npu") / "2.6.0"
    node = Node(cluster, [AscendDriver(), *two_npus()])

    def check_import(variables):
        return node.check("ascend", python, "-c", "import torch", env={"PYTHONPATH": wheel, **variables},
                          skip="")

    assert "error library.missing" in check_import({}).said
    # libatb, which this CANN lacks, is needed only by a plugin that is loaded on demand.
    assert check_import(cann_for(wheel, cluster.work / "cann", "8.2.RC1")).said == "note ascend.torch-build"
    # torch_npu objects to a CUDA build only if this is not "cpu".
    asked = cluster.run(python, "-c", "import torch; print(torch._C._get_accelerator())",
                        env={"CUDA_VISIBLE_DEVICES": ""})
    assert asked.stdout == "cpu\n", asked
