// What the reading of a script needs of load_modules.cpp.
#pragma once

#include "job/job.hpp"

namespace torch_env::pipeline {

// For a script that has turned out to use another torch than the first PATH has: makes that the hint, lets
// `auto` choose again, and adds the modules without which it would not load.
void suit_command(Job& job, const Job& command);

}  // namespace torch_env::pipeline
