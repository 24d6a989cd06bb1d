// Asks a vendor's own runtime which devices it can use. That happens in a child, since a driver can crash or
// hang. The runtime is started and its devices are counted; no context is made on any.
#pragma once

#include <dlfcn.h>

#include <functional>
#include <optional>

#include "core/environment.hpp"
#include "core/json.hpp"
#include "core/platform.hpp"
#include "core/result.hpp"
#include "wire/deadline.hpp"

namespace torch_env::devices {

// A node of eight GPUs, with no persistence daemon, takes several seconds to wake.
inline constexpr std::chrono::seconds runtime_limit{30};

struct RuntimeAnswer {
    std::string error;  // "cuInit: error 100 (CUDA_ERROR_NO_DEVICE)"
    int devices = 0;
    Strings architectures;    // of each, or of none
    std::string release;      // the newest of its toolkit that the driver serves, if it says
    bool broke_down = false;  // it crashed or hung, and `error` says which

    bool works() const { return devices > 0; }
    // "it can use 1 device (sm_90), and serves up to release 13.0"
    std::string text() const;
};

// Nothing if the file does not load or lacks the vendor's functions: there is then no runtime to ask.
std::optional<RuntimeAnswer> ask_runtime(Stack stack, const std::string& library, Environment environment,
                                         Deadline deadline);

Json runtime_json(const std::optional<RuntimeAnswer>& answer);
std::optional<RuntimeAnswer> runtime_from(const Json& json);

// The child's side. Gives its exit code.
int answer_for_runtime(Stack stack, const std::string& library);

// For a vendor's TaskHooks::call_runtime. Null if the library has no such function.
template <class Signature>
Signature* function_in(void* library, const char* name) {
    return reinterpret_cast<Signature*>(dlsym(library, name));
}

// `name` is the vendor's for the code, or null.
RuntimeAnswer runtime_error(const char* call, int code, const char* name);

}  // namespace torch_env::devices
