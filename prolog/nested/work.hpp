// Whether a script's command is there to do work, or only to print or test something.
#pragma once

#include "job/job.hpp"

namespace torch_env::nested {

// Not `python --version`, nor code after -c that only prints or tests.
bool does_real_work(const Job& command);

// `python -m torch.utils.collect_env`, which runs pip only to list what is there.
bool describes_environment(const Job& command);

}  // namespace torch_env::nested
