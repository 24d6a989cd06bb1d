// What a task's own script may do before it reaches a device, as far as its text shows. Nothing is parsed, so
// each answer errs towards "it may".
#pragma once

#include "devices/devices.hpp"

namespace torch_env::devices {

// A shell or a script for one, which may change variables and start anything.
bool is_script(const DeviceRequest& request, const slurm::Task& task);

bool may_set_variable(const DeviceRequest& request, const slurm::Task& task, const std::string& name);

}  // namespace torch_env::devices
