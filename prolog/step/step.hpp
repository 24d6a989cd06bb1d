// The pipeline for a task of a Slurm step, which shares the work and the verdict with the node's other tasks.
#pragma once

#include <functional>

#include "core/protocol.hpp"
#include "job/context.hpp"

namespace torch_env::step {

// Answers as soon as the site's mode is known, again when the modules are loaded, and last with the verdict.
// `board` is the descriptor that the node's tasks share.
void run_in_step(Context& context, int board, const std::function<void(const protocol::Answer&)>& answer);

}  // namespace torch_env::step
