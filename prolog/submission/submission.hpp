// The pipeline in srun, sbatch and salloc, before the job reaches the queue.
#pragma once

#include <functional>

#include "core/protocol.hpp"
#include "submission/before_queue.hpp"

namespace torch_env::submission {

// `job` holds Slurm's own options by long name. A step inside an allocation cannot ask for more than that
// has, and is judged on its nodes a moment later. Before anything slow there is a first answer, which holds
// all that the job needs should no other follow.
void vet_submission(Session& session, Request request, const protocol::Options& job, bool inside_allocation,
                    const std::function<void(const protocol::Answer&)>& send);

// Whether the profile exists and can be used. Outside an allocation, may add its default GRES to `job`.
Findings evaluate_profile(const Job& here, slurm::Options& job, bool inside_allocation = false);

// Adds to a task's request what only its submitting client knew.
void recall_submission(Request& request);

}  // namespace torch_env::submission
