// A site's PyTorch module often has `python` and no `torchrun`.
#pragma once

#include "job/job.hpp"

namespace torch_env::launch {

// Where the command is a launcher that is not found, and the Python on PATH has its package, puts the
// `python -m` form first among the fixes.
void offer_launchers_module(const Job& job, Findings& findings);

}  // namespace torch_env::launch
