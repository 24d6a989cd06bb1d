// The verdict on a job over all the nodes that it could be given.
#pragma once

#include "submission/rehearsal.hpp"

namespace torch_env::submission {

// Grave findings mean that it fails on every one of them. With no facts, Slurm is not asked and nothing is
// loaded. `context.site` must be sound.
Findings judge_before_queue(Context& context, const Submitted& job);

}  // namespace torch_env::submission
