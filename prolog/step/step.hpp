// The flow for a task of a Slurm step, which shares the work and the verdict with the node's other tasks.
#pragma once

#include <functional>

#include "core/protocol.hpp"
#include "job/session.hpp"

namespace torch_env::step {

using Send = std::function<void(const protocol::Answer&)>;

// One task of the node runs site.lua. Another does so only if it comes to need the site's functions or
// tables.
Session open_session(const Request& request, int board);

// Gives a request that names no profile its partition's default, `value`, if the step uses PyTorch.
bool adopt_default(Session& session, Request& request, const std::string& value, int board);

struct Shared {
    std::string step;  // JOB.STEP; empty if the plugin does not say
    int board = -1;    // the descriptor that the node's tasks share
};

// Answers as soon as the site's mode is known, again when the modules are loaded, and last with the verdict.
void run_task(Session& session, const Request& request, const Shared& shared, const Send& send);

}  // namespace torch_env::step
