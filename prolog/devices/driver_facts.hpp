// Gathers what the driver checks judge.
#pragma once

#include <array>

#include "devices/devices.hpp"
#include "devices/driver.hpp"

namespace torch_env::devices {

inline constexpr std::array system_folders{"/usr/lib64",
                                           "/usr/lib/x86_64-linux-gnu",
                                           "/usr/lib/aarch64-linux-gnu",
                                           "/usr/lib/powerpc64le-linux-gnu",
                                           "/lib64",
                                           "/usr/lib"};

// The file that a program gets for a driver library's name. For a node that is not this machine, only the
// environment's own folders are searched here, and the system's under its sysroot.
Result<DriverLibrary> find_driver_library(Stack stack, const std::string& name, const node::Source& source,
                                          const Environment& environment, loader::System& system);

Findings judge_driver(const DeviceFacts& device, const node::Source& source, const DeviceRequest& request,
                      loader::System& system, Lua& lua);

}  // namespace torch_env::devices
