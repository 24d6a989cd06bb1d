// Gathers the facts of the node that this runs on.
#pragma once

#include "facts/kind.hpp"
#include "job/job.hpp"

namespace torch_env::admin {

// The part of `torch-env node --json` that facts::Store keeps. `libcuda` is the version of the system's.
Json own_facts(const Job& job, node::Accelerators accelerators);

}  // namespace torch_env::admin
