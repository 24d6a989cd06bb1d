// The vendor's runtime has the last word before a job is refused for its devices or their driver.
#pragma once

#include "devices/devices.hpp"

namespace torch_env::devices {

// `judge` gives the findings of some facts. If those of the files would refuse the job, the runtime is asked.
// If it can use a device, the facts are judged again with its answer.
Findings judge_and_confirm(DeviceFacts facts, const TaskSurvey& survey, const Findings& earlier,
                           const std::function<Findings(const DeviceFacts&)>& judge);

}  // namespace torch_env::devices
