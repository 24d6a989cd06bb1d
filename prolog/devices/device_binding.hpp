// The binding half of the device stage.
#pragma once

#include "binding/plan.hpp"
#include "devices/devices.hpp"

namespace torch_env::devices {

// The visible devices of the vendor that has the most here.
std::vector<binding::Device> devices_in_sight(const node::Accelerators& accelerators,
                                              const Environment& environment);

// Adds the task's CPUs, its own device and what follows from them to `outcome`.
void settle_binding(const TaskSurvey& survey, const Json& postings, const DeviceRequest& request,
                    DeviceOutcome& outcome);

}  // namespace torch_env::devices
