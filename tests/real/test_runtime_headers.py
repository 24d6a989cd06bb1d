"""The stand-in runtimes have the signatures and constants of the vendors' own headers."""

import subprocess

import pytest

from support.runtimes import ASCENDCL, CUDA, Runtime

# AscendCL's header has a little C++.
FOR_C = "#include <stdbool.h>\n#define constexpr static const\n"
HEADERS = [("pypi-cu121", "lib/*/site-packages/nvidia/cuda_runtime/include/cuda.h", CUDA, """
            _Static_assert(sizeof(CUresult) == sizeof(int) && sizeof(CUdevice) == sizeof(int), "");
            _Static_assert(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR == 75, "");
            _Static_assert(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR == 76, "");
            _Static_assert(CUDA_ERROR_STUB_LIBRARY == 34 && CUDA_ERROR_NO_DEVICE == 100, "");"""),
           ("torch-npu", "2.6.0/torch_npu/include/third_party/acl/inc/acl/acl_rt.h", ASCENDCL,
            '_Static_assert(sizeof(aclError) == sizeof(int), "");')]


@pytest.mark.parametrize("package, pattern, calls, constants", HEADERS, ids=["cuda", "ascendcl"])
def test_a_stand_in_compiles_against_the_real_header(asset, tmp_path, package, pattern, calls, constants):
    header = next(asset(package).glob(pattern))
    runtime = Runtime(types=f'{FOR_C}#include "{header}"\n{constants}')
    runtime.library(tmp_path, "libsound.so", calls)
    with pytest.raises(subprocess.CalledProcessError):
        runtime.library(tmp_path, "libwrong.so", calls.replace("* count)", "* count, int more)"))
