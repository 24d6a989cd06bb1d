// What the reading of a script needs of load_modules.cpp.
#pragma once

#include "job/job.hpp"

namespace torch_env::pipeline {

// Chooses the modules anew, if the torch of any of these commands of its script lacks something.
void suit_commands(Job& job, const std::vector<Job>& commands);

}  // namespace torch_env::pipeline
