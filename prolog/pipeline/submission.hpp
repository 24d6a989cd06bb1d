// The pipeline in srun, sbatch and salloc, before the job reaches the queue.
#pragma once

#include "core/protocol.hpp"
#include "pipeline/context.hpp"

namespace torch_env::pipeline {

// `job` holds Slurm's own options by long name. A step inside an allocation cannot ask for more than that
// has.
protocol::Answer vet_submission(Context& context, const protocol::Options& job, bool inside_allocation);

// Adds to a task's request what only its submitting client knew.
void recall_submission(Request& request);

}  // namespace torch_env::pipeline
