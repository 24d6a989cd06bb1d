// torch-env node --collect: every node's facts, gathered through Slurm.
#pragma once

#include "job/context.hpp"

namespace torch_env::cli {

// Of one partition, or of all. Returns the exit code.
int collect_facts(Context& context, const std::string& partition);

}  // namespace torch_env::cli
