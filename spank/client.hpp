// The plugin's work in srun, sbatch and salloc.
#pragma once

#include "options.hpp"

namespace torch_env::spank {

// Exits if the job is refused. If our side fails, the job is submitted.
void vet_submission(PluginSettings settings);

// After that: whether the job has named a profile, or taken its partition's.
bool submission_is_ours();
bool submission_is_heterogeneous();

}  // namespace torch_env::spank
