// Compiling against torch: the variables that build systems read, and whether their tools fit together.
#pragma once

#include "job/job.hpp"

namespace torch_env::install {

// Any job gets CUDA_HOME, for the packages that compile when they are first used. With --build, the rest is
// set as well, and judged.
void set_up_build(Job& job);

// A build, or pip: it needs no accelerator, and so may run on a login node.
bool only_installs(const Job& job);

}  // namespace torch_env::install
