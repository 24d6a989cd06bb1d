// Gathers the facts of the node that this runs on.
#pragma once

#include "job/job.hpp"

namespace torch_env::admin {

// The part of `torch-env node --json` that facts::Store keeps.
Json own_facts(const Job& job, node::Accelerators accelerators);

}  // namespace torch_env::admin
