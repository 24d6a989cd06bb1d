// Gathers what the driver checks judge.
#pragma once

#include "devices/devices.hpp"
#include "devices/driver.hpp"

namespace torch_env::devices {

// The file that a program gets for a driver library's name. For a node that is not this machine, only the
// environment's own folders are searched here, and the system's under its sysroot.
Result<DriverLibrary> find_driver_library(const std::string& name, const node::Source& source,
                                          const Environment& environment, loader::System& system);

Findings judge_driver(const DeviceFacts& device, const node::Source& source, const DeviceRequest& request,
                      loader::System& system, Lua& lua);

}  // namespace torch_env::devices
