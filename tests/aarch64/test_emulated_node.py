"""The aarch64 build judges PyPI's aarch64 torch, with Debian's aarch64 ld.so and Python as the truth."""

import json
import os
from pathlib import Path

import pytest

from support.emulation import on_arm
from support.environments import site_packages, variant
from support.files import call, write

IMPORT = ("-c", "import torch; print(torch.ones(2).sum().item())")
BIG_PAGES = {"QEMU_PAGESIZE": "65536"}


class Node:
    def __init__(self, root, venv):
        self.root, self.venv = root, venv
        self.python = venv / "bin/python"
        self.torch = site_packages(venv) / "torch"

    def run(self, *command, **variables):
        return on_arm(self.root, *command, **variables)

    def check(self, *options, **variables):
        """The findings by id."""
        job = self.run(Path(os.environ["AARCH64_PREFIX"]) / "bin/torch-env", "check", "--json", *options,
                       "--", self.python, *IMPORT, **variables)
        answer = json.loads(job.stdout)
        assert not answer["not_checked"] or options or answer["findings"], job
        return {finding["id"]: finding for finding in answer["findings"]}

    def compile(self, output, source, *options):
        output.unlink()
        call("aarch64-linux-gnu-gcc", "-o", output, write(self.venv / "source.c", source), *options)


@pytest.fixture
def node(cluster, asset):
    if on_arm(asset("arm64-root"), "true").code != 0:
        pytest.skip("a namespace cannot have its own binfmt_misc here; that needs Linux 6.7")
    return Node(asset("arm64-root"), variant(asset("arm64-torch") / "venv", cluster.work / "env"))


def test_the_real_wheel_passes_and_runs_on_a_kernel_with_64_kib_pages(node):
    assert node.check(**BIG_PAGES) == {}
    assert node.run(node.python, *IMPORT, **BIG_PAGES).stdout == "2.0\n"


def test_under_a_cuda_profile_it_is_cpu_only(node):
    assert list(node.check("--env", "cu121", "--skip", "device,driver")) == ["torch.cpu-only"]


def test_a_missing_library_is_found_and_confirmed(node):
    library = next(node.torch.with_name("torch.libs").glob("libopenblas*"))
    library.unlink()
    finding = node.check()["library.missing"]
    assert finding["severity"] == "error" and library.name in finding["evidence"]["python_says"]


def test_a_library_laid_out_for_4_kib_pages_fails_only_on_64_kib(node):
    node.compile(node.torch / "lib/libtorch_global_deps.so", "int value = 1;", "-shared",
                 "-Wl,-z,max-page-size=4096")
    assert node.check("--static") == {}
    finding = node.check(**BIG_PAGES)["library.page-size"]
    assert finding["severity"] == "error" and "64 KiB" in finding["summary"]
    assert "not page-aligned" in finding["evidence"]["python_says"]


def test_an_x86_wheel_is_named_as_such(node, asset):
    for module in node.torch.glob("_C.*.so"):
        module.unlink()
    for module in (site_packages(asset("pypi-cu121")) / "torch").glob("_C.*.so"):
        os.link(module, node.torch / module.name)
    finding = node.check("--static")["library.architecture"]
    assert finding["severity"] == "error" and "aarch64" in finding["summary"]


def test_an_interpreter_built_for_a_newer_cpu_is_named_as_such(node):
    # One SVE instruction, as -march=native on Grace gives, and then the real Python. Kunpeng 920 has no SVE.
    real = node.python.resolve()
    node.compile(node.python, '#include <unistd.h>\nint main(int, char** words) { asm("cntb x9" ::: "x9");\n'
                              f'words[0] = "{real}"; return execv(words[0], words); }}',
                 "-march=armv8.2-a+sve")
    assert "python.illegal-instruction" not in node.check("--static", QEMU_CPU="max")
    assert node.check(QEMU_CPU="neoverse-n1")["python.illegal-instruction"]["severity"] == "error"
