// The binding half of the device stage.
#pragma once

#include "binding/plan.hpp"
#include "devices/devices.hpp"
#include "node/visibility.hpp"

namespace torch_env::devices {

// The visible devices as the plan sees them.
std::vector<binding::Device> placed_devices(const node::Visibility& visibility);

// Adds the task's CPUs, its own device and what follows from them to `outcome`.
void settle_binding(const TaskSurvey& survey, const Json& postings, const DeviceRequest& request,
                    DeviceOutcome& outcome);

}  // namespace torch_env::devices
