"""Stand-ins for the vendors' runtimes: the few calls that torch-env makes, with the vendors' signatures.

Each adds a line to the file that $ASKED names, if it does, whenever it is asked for its devices.
"""

from dataclasses import dataclass
from pathlib import Path

from .libraries import shared_library

COMMON = r"""
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static void begin(void) {
    FILE* log = getenv("ASKED") ? fopen(getenv("ASKED"), "a") : NULL;
    if (log) { fputs("asked\n", log); fclose(log); }
    puts("a runtime may print");
    fflush(stdout);
    FIRST;
}
"""
# In place of the vendors' headers, which test_runtime_headers.py compiles the same code against.
TYPES = """
typedef int CUresult, CUdevice, hipError_t, aclError;
typedef enum { CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
               CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76 } CUdevice_attribute;
"""
CUDA = """
CUresult cuInit(unsigned int flags) { begin(); return flags ? 1 : ERROR; }
CUresult cuDriverGetVersion(int* version) { *version = RELEASE; return 0; }
CUresult cuDeviceGetCount(int* count) { *count = DEVICES; return 0; }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { *device = ordinal + 100; return 0; }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? LEVEL / 10
             : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? LEVEL % 10 : -1;
    return device < 100 ? 101 : 0;
}
CUresult cuGetErrorName(CUresult error, const char** name) {
    *name = error == 100 ? "CUDA_ERROR_NO_DEVICE" : NULL;
    return *name ? 0 : 1;
}
"""
HIP = """
hipError_t hipGetDeviceCount(int* count) { begin(); *count = DEVICES; return ERROR; }
const char* hipGetErrorName(hipError_t error) { return error == 100 ? "hipErrorNoDevice" : "hipError"; }
"""
ASCENDCL = """
aclError aclrtGetDeviceCount(uint32_t* count) { begin(); *count = DEVICES; return ERROR; }
"""
CRASH = "raise(SIGSEGV)"
HANG = "pause()"


@dataclass
class Runtime:
    """`first` is a statement of C that its first call starts with."""

    error: int = 0
    devices: int = 1
    level: int = 80
    release: int = 12020
    first: str = ""
    types: str = TYPES

    def library(self, folder: Path, soname: str, calls: str, file_name: str | None = None,
                flags: tuple[str, ...] = ()) -> Path:
        values = {"ERROR": self.error, "DEVICES": self.devices, "LEVEL": self.level, "RELEASE": self.release,
                  "FIRST": self.first}
        source = self.types + "".join(f"\n#define {name} {value}" for name, value in values.items())
        return shared_library(folder, soname, source + COMMON + calls, file_name=file_name,
                              flags=[*flags, "-lc"])

    def cuda(self, folder: Path, version: str = "535.216.03") -> Path:
        return self.library(folder, "libcuda.so.1", CUDA, f"libcuda.so.{version}")

    def write(self, root: Path) -> None:
        """As a part of a machine, it is the system's libcuda."""
        self.cuda(root / "usr/lib64")
