// Under `sbatch --export=NONE`, Slurm starts the job with the variables of a login shell on the node.
#pragma once

#include "submission/shared_files.hpp"
#include "submission/submitted.hpp"

namespace torch_env::submission {

// Those variables, from a reading of the start-up files. Nothing if the job does not start that way, or if
// they are not certain.
std::optional<Environment> environment_at_login(const Job& here, const Submitted& submitted,
                                                const facts::Kind& kind);

}  // namespace torch_env::submission
