"""What several setups are built from."""

import shutil

from support.environments import site_packages
from support.files import call, link_tree, write

USES_CUDNN = "import torch\nprint(torch.backends.cudnn.version())\n"
USES_TORCHVISION = "import torch, torchvision\ntorchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 1)\n"


def nvjitlink(setup, version):
    return setup.asset("spare-parts") / f"nvidia-nvjitlink-cu12-{version}/nvidia/nvjitlink/lib"


def toolkit_with_old_nvjitlink(setup):
    """cuda/12.1.0: the site's real toolkit, with an nvJitLink that cuSPARSE 12.1 cannot use."""
    prefix = link_tree(setup.asset("site-modules") / "cuda/12.1.1", setup.work / "cuda")
    link_tree(nvjitlink(setup, "12.0.140"), prefix / "lib64")
    setup.modules.add("cuda/12.1.0", prefix=prefix, env={"CUDA_HOME": prefix})


def split_site(setup, asset="pypi-cu121"):
    """The nvidia-* wheels in another sys.path entry than torch, where its RPATH does not lead."""
    packages = setup.copy(asset)
    (setup.work / "other").mkdir()
    for folder in [packages / "nvidia", *packages.glob("cusparselt")]:
        folder.rename(setup.work / "other" / folder.name)
    write(packages / "other.pth", str(setup.work / "other"))


def extension(setup, packages, name, source, *options):
    """A real extension module. `source` is C++, and its function touch() is what links it to things."""
    code = f"""{source}
        struct Definition {{ long count; void *type, *init; long index; void *copy; const char *name, *doc;
                            long size; void *rest[5]; }} definition = {{1, 0, 0, 0, 0, "{name}", 0, -1}};
        extern "C" void *PyModule_Create2(Definition *, int);
        extern "C" void *PyInit_{name}() {{ return PyModule_Create2(&definition, 3); }}"""
    call("g++", "-shared", "-fPIC", "-o", packages / f"{name}.so", write(setup.work / f"{name}.cpp", code),
         *options)
    publish(packages, name, f"{name}.so")


def publish(packages, name, *files):
    """Records files as a package from an index, which unlike the user's own code may be imported."""
    write(packages / f"{name}-1.0.dist-info/RECORD", "".join(f"{file},,\n" for file in files))


def fused_kernels(setup, abi):
    """Stands in for flash-attn, which PyPI has only as source."""
    packages = setup.copy("pypi-cu121")
    extension(setup, packages, "fused_kernels",
              "#include <c10/util/Exception.h>\n"
              "void touch() { throw c10::Error(c10::SourceLocation{}, {}); }",
              "-std=c++17", f"-D_GLIBCXX_USE_CXX11_ABI={abi}", f"-I{packages}/torch/include",
              f"-L{packages}/torch/lib", "-Wl,--no-as-needed", "-lc10")
    setup.site_modules()
    setup.first("module load gcc/12.2.0")
    setup.script("import torch\nimport fused_kernels\n")


def with_torchvision(setup, version, script=USES_TORCHVISION):
    setup.add_wheels(setup.copy("pypi-cu121"), "pillow-10.3.0", f"torchvision-{version}")
    setup.script(script)


def wheel(setup, asset, name):
    return site_packages(setup.asset(asset)) / "nvidia" / name


def without_wheels(packages, *patterns):
    for pattern in patterns:
        for folder in list(packages.glob(pattern)):
            shutil.rmtree(folder)


def nccl_elsewhere(setup):
    """Moves NCCL to where torch does not look. Returns site-packages and the library."""
    packages = setup.copy("pypi-cu121")
    (packages / "nvidia/nccl").rename(setup.work / "nccl")
    return packages, setup.work / "nccl/lib/libnccl.so.2"
