// Gathers the facts of the node that this runs on.
#pragma once

#include "job/job.hpp"

namespace torch_env::admin {

// The part of `torch-env node --json` that facts::Store keeps.
// `is_routine`: they are to replace the stored ones, as after each health check.
Json own_facts(const Job& job, node::Accelerators accelerators, bool is_routine);

}  // namespace torch_env::admin
