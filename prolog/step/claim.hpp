// Which node speaks for a refused step of several, and how srun learns that the step was refused.
//
// Nodes have no way to each other, and srun ranks the signal that ends the healthy tasks above the exit code
// of the refused ones. But all can read the job's comment, which outlasts the step.
#pragma once

#include "core/protocol.hpp"
#include "core/verdict.hpp"
#include "job/request.hpp"

namespace torch_env::step {

enum class Claim { won, lost, unknown };

// Of the nodes that call this for one step, named JOB.STEP, one wins. It takes up to a second.
Claim claim_refusal(const Request& request, const std::string& step, const Verdict& verdict);

// For srun, as it is about to exit. The exit code is 0 unless a node has claimed the step.
protocol::Answer ending_of(const Request& request, const std::string& step);

}  // namespace torch_env::step
