// Which NPUs a job holds. Slurm has no plugin for them, so it neither says nor sets the runtime's filter.
#pragma once

#include <functional>

#include "devices/devices.hpp"

namespace torch_env::devices {

// Gives what `find` gives, perhaps from another task of the node that has already called it.
using OncePerNode = std::function<Json(const std::function<Json()>& find)>;

// Fills in `survey.npus` for an Ascend profile, where that can be known.
void learn_npus(TaskSurvey& survey, const std::optional<Platform>& platform, const OncePerNode& once = {});

// The environment with ASCEND_RT_VISIBLE_DEVICES set from the allocation, where that is known and the user
// has not set it.
Environment with_npu_filter(const TaskSurvey& survey, Environment environment);

}  // namespace torch_env::devices
