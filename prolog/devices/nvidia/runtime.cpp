// The CUDA driver API, as cuda.h declares it. CUresult, CUdevice and CUdevice_attribute are all of int's
// size.
#include "devices/nvidia/nvidia.hpp"

namespace torch_env::devices {
namespace {

constexpr int stub_library_error = 34;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;

RuntimeAnswer cuda_error(void* libcuda, const char* call, int code) {
    // The stub answers every call with its one error, this one too.
    const char* name = code == stub_library_error ? "CUDA_ERROR_STUB_LIBRARY" : nullptr;
    if (auto* const name_of = function_in<int(int, const char**)>(libcuda, "cuGetErrorName");
        name == nullptr && name_of != nullptr) {
        name_of(code, &name);
    }
    return runtime_error(call, code, name);
}

Strings capabilities(void* libcuda, int count) {
    auto* const device_of = function_in<int(int*, int)>(libcuda, "cuDeviceGet");
    auto* const attribute = function_in<int(int*, int, int)>(libcuda, "cuDeviceGetAttribute");
    Strings architectures;
    for (int ordinal = 0; ordinal < count; ++ordinal) {
        int device = 0;
        int major = 0;
        int minor = 0;
        if (device_of == nullptr || attribute == nullptr || device_of(&device, ordinal) != 0 ||
            attribute(&major, capability_major, device) != 0 ||
            attribute(&minor, capability_minor, device) != 0) {
            return {};
        }
        architectures.push_back(fmt::format("sm_{}{}", major, minor));
    }
    return architectures;
}

}  // namespace

std::optional<RuntimeAnswer> call_cuda(void* libcuda) {
    auto* const start = function_in<int(unsigned)>(libcuda, "cuInit");
    auto* const count = function_in<int(int*)>(libcuda, "cuDeviceGetCount");
    auto* const version_of = function_in<int(int*)>(libcuda, "cuDriverGetVersion");
    if (start == nullptr) {
        return std::nullopt;
    }
    if (const int code = start(0); code != 0) {
        return cuda_error(libcuda, "cuInit", code);
    }
    if (count == nullptr) {
        return std::nullopt;
    }
    RuntimeAnswer answer;
    if (const int code = count(&answer.devices); code != 0) {
        return cuda_error(libcuda, "cuDeviceGetCount", code);
    }
    answer.architectures = capabilities(libcuda, answer.devices);
    if (int version = 0; version_of != nullptr && version_of(&version) == 0) {
        answer.release = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
    }
    return answer;
}

}  // namespace torch_env::devices
