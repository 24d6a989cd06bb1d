"""Miniature installations of CUDA, cuDNN and gcc: the files that say what each is, and nothing else."""

from pathlib import Path

from .files import write
from .libraries import libstdcxx, shared_library

GLIBCXX_OF_GCC = {7: "3.4.24", 8: "3.4.25", 9: "3.4.28", 10: "3.4.28", 11: "3.4.29", 12: "3.4.30",
                  13: "3.4.32", 14: "3.4.33"}
# From each of these CUDA releases on, the newest gcc that nvcc accepts.
NEWEST_GCC = {(10, 0): 8, (11, 0): 9, (11, 1): 10, (11, 4): 11, (12, 0): 12, (12, 4): 13, (12, 8): 14}


def numbers(version: str) -> tuple[int, int, int]:
    major, minor, patch, *_ = *map(int, version.split(".")), 0, 0
    return major, minor, patch


def cuda(prefix: Path, version: str) -> None:
    major, minor, patch = numbers(version)
    code = major * 1000 + minor * 10
    full = f"{major}.{minor}.{100 + patch}"
    soname = "libcudart.so.11.0" if major == 11 else f"libcudart.so.{major}"
    shared_library(prefix / "lib64", soname,
                   f"int cudaRuntimeGetVersion(int *version) {{ *version = {code}; return 0; }}",
                   file_name=f"libcudart.so.{full}", versions=f"{soname} {{ *; }};")
    shared_library(prefix / "lib64", f"libcublas.so.{major}")
    write(prefix / "include/cuda.h", f"#define CUDA_VERSION {code}\n")
    newest = max(gcc for release, gcc in NEWEST_GCC.items() if release <= (major, minor))
    write(prefix / "include/crt/host_config.h",
          f"#if defined(__GNUC__)\n\n#if __GNUC__ > {newest}\n\n"
          f"#error -- unsupported GNU version! gcc versions later than {newest} are not supported!\n\n"
          "#endif\n#endif\n")
    write(prefix / "bin/nvcc",
          f"#!/bin/sh\necho 'Cuda compilation tools, release {major}.{minor}, V{full}'\n", 0o755)


def cudnn(prefix: Path, version: str, for_cuda: str) -> None:
    major, minor, patch = numbers(version)
    cuda_major, cuda_minor, _ = numbers(for_cuda)
    code = major * (1000 if major < 9 else 10000) + minor * 100 + patch
    shared_library(prefix / "lib", f"libcudnn.so.{major}",
                   f"void miniature(void) {{}}\nlong cudnnGetVersion(void) {{ return {code}; }}\n"
                   f"long cudnnGetCudartVersion(void) {{ return {cuda_major * 1000 + cuda_minor * 10}; }}\n",
                   file_name=f"libcudnn.so.{major}.{minor}.{patch}",
                   versions=f"libcudnn.so.{major} {{ *; }};")
    if major == 8:
        # As in the real 8.9, cuBLAS is opened by name at run time and is not among DT_NEEDED.
        shared_library(prefix / "lib", "libcudnn_ops_infer.so.8",
                       f'const char cublas[] = "libcublas.so.{cuda_major}";')
    write(prefix / "include/cudnn_version.h",
          f"#define CUDNN_MAJOR {major}\n#define CUDNN_MINOR {minor}\n#define CUDNN_PATCHLEVEL {patch}\n")


def gcc(prefix: Path, version: str, glibcxx: str | None = None) -> None:
    libstdcxx(prefix / "lib64", glibcxx or GLIBCXX_OF_GCC[numbers(version)[0]])
    for driver in ("gcc", "g++"):
        write(prefix / "bin" / driver,
              f"#!/bin/sh\ncase $1 in\n-dump*version) echo {version};;\n"
              f"*) echo '{driver} (GCC) {version}';;\nesac\n", 0o755)
