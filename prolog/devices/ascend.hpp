// Gathers what the Ascend checks judge.
#pragma once

#include "devices/devices.hpp"

namespace torch_env::devices {

Findings judge_ascend(const DeviceFacts& device, const DeviceRequest& request, const Platform& platform,
                      loader::System& system, Lua& lua);

// Gives the library stage's findings about torch_npu the fixes that Huawei's matched releases call for.
void add_ascend_fixes(Findings& libraries, const std::optional<program::Interpreter>& interpreter, Lua& lua);

}  // namespace torch_env::devices
