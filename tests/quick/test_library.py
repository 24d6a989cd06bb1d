"""library.*: the model predicts each failure, and the real ld.so confirms it."""

import struct

from support.cases import Case, cases
from support.files import write
from support.libraries import shared_library
from support.manual import check, venv
from support.nodes import Verdict
from support.tiny_torch import global_deps, tiny_torch

FUNCTION = "void compute(void) {}"
CALL = "void compute(void); void f(void) { compute(); }"
AARCH64 = 183


def judge(host, source=FUNCTION, versions="PART_1 {}; PART_2 { compute; } PART_1;", flags=(), spoil=None,
          limit="unlimited"):
    """torch calls a function of version PART_2 in libpart.so.1, which the user's search path provides."""
    python, site = venv(host)
    linked = shared_library(host.work / "linked", "libpart.so.1", FUNCTION, versions="PART_2 { compute; };")
    global_deps(tiny_torch(site), CALL, needs=[linked])
    part = shared_library(host.work / "lib", "libpart.so.1", source, versions=versions, flags=flags)
    if spoil:
        spoil(part)
    job = host.run("prlimit", f"--as={limit}", "torch-env", "check", "--json", python, "-c", "import torch",
                   env={"LD_LIBRARY_PATH": part.parent})
    found = Verdict(job)
    assert all("python_says" in found.findings[name]["evidence"] for name in found.serious), job
    return found


def patched(offset, layout, value):
    def spoil(file):
        content = bytearray(file.read_bytes())
        struct.pack_into(layout, content, offset, value)
        write(file, bytes(content))
    return spoil


test_loading = cases(
    judge,
    Case("error library.missing", {"spoil": lambda file: file.unlink()}, shows="libpart.so.1"),
    Case("error library.symbol-version", {"versions": "PART_1 { compute; };"}, shows="needs PART_2"),
    Case("error library.symbol", {"source": "void other(void) {}"}, shows="needs compute"),
    Case("error library.broken", {"spoil": lambda file: write(file, "")}, shows="is empty"),
    Case("error library.architecture", {"spoil": patched(18, "<H", AARCH64)}, shows="aarch64"),
    Case("error library.page-size", {"flags": ["-Wl,-z,max-page-size=16,-z,common-page-size=16",
                                               "-Wl,--section-start=.text=0x10010"]}),
    Case("error library.address-space", {"limit": 2**30}, given={"source": f"{FUNCTION} char big[3 << 29];"},
         shows="ulimit -v allows 1024 MiB"),
)


def with_own_libraries(host, on_path=None, in_module=None, lacks=None):
    """torch brings cuBLAS and cuDNN. Another release of one of their files may come first."""
    python, site = venv(host)
    own = site / "nvidia/all/lib"
    shared_library(own, "libcublasLt.so.12", FUNCTION)
    shared_library(own, "libcublas.so.12", CALL, needs=["libcublasLt.so.12"], flags=["-Wl,-rpath,$ORIGIN"])
    shared_library(own, "libcudnn.so.8", 'const char part[] = "\\0libcudnn_part.so.8";',
                   flags=["-Wl,-rpath,$ORIGIN"])
    shared_library(own, "libcudnn_part.so.8")
    global_deps(tiny_torch(site), needs=["libcublas.so.12", "libcudnn.so.8"])
    if lacks:
        (own / lacks).unlink()
    if on_path:
        shared_library(host.work / "lib", on_path, f"{FUNCTION} char longer[9000] = {{1}};")
    shared_library(host.modules.prefix("toolkit/1") / "lib", in_module or "libunrelated.so")
    host.modules.add("toolkit/1")
    host.site('profiles = { cu121 = { modules = { "toolkit/1" } } }')
    return check(host, "--env=cu121", python, "-c", "import torch",
                 env={"LD_LIBRARY_PATH": host.work / "lib"})


test_own_libraries = cases(
    with_own_libraries,
    Case("warning library.cudnn", {"lacks": "libcudnn_part.so.8"}, shows="libcudnn_part.so.8"),
    Case("warning library.mixed", {"on_path": "libcublasLt.so.12"}, fix="LD_LIBRARY_PATH"),
    Case("note library.own-first", {"in_module": "libcublasLt.so.12"}, shows="nvidia/all/lib"),
)
