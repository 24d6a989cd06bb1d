// Whether the node's driver, and the library that the program would reach it through, can serve its torch.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/check.hpp"
#include "devices/device.hpp"
#include "node/tables.hpp"
#include "torch/build.hpp"

namespace torch_env::devices {

extern const Check driver_too_old;
extern const Check driver_architecture;

extern const Check driver_mismatch;

// libcuda.so.1, or Ascend's libascend_hal.so.
struct DriverLibrary {
    std::string path;
    std::string version;   // from the name of the file that it links to; may be empty
    std::string variable;  // LD_LIBRARY_PATH or LD_PRELOAD, unless it is the system's
    std::string entry;     // of that variable
    bool stub = false;
    bool compat = false;  // in a folder of NVIDIA's forward-compatibility package
};

// The command that replaces the program's torch by this build of this release.
using ReplaceTorch = std::function<Fix(const Platform&, const Version&)>;

struct DriverFacts {
    const DeviceFacts& device;
    const Platform& platform;
    const node::NvidiaTables& tables;  // empty for other vendors
    // ErrorKind::missing if there is none; any other cause if we cannot tell.
    Result<DriverLibrary> library;
    std::optional<DriverLibrary> link_stub;  // what the short name libcuda.so gives, if that is a stub

    // The program's, if it is known and is built for this stack.
    const torch::Build* torch = nullptr;
    ReplaceTorch replace_torch;
    Result<Strings> architectures;        // that torch has code for
    std::vector<node::Accelerator> gpus;  // that the program may get, each with its architecture if known
};

Findings check_driver(const DriverFacts& facts);

}  // namespace torch_env::devices
