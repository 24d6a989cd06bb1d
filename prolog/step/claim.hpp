// Which node speaks for a refused step of several, and how srun learns that the step was refused.
//
// Nodes have no way to each other, and srun ranks the signal that ends the healthy tasks above the exit code
// of the refused ones. But all can read the job's marks (step/marks.hpp), which outlast the step.
#pragma once

#include "core/protocol.hpp"
#include "core/verdict.hpp"
#include "job/request.hpp"

namespace torch_env::step {

enum class Claim { needless, won, lost, failed };

struct Refusal {
    Claim claim = Claim::needless;
    std::string excluded;  // the nodes that the job keeps off already
};

// Tells slurmctld of this node's refusal, in a second or so. Of the nodes of a step, named JOB.STEP, that
// would end each other's tasks, one wins the claim. Any other node asks only if it `has_news`.
Refusal record_refusal(const Request& request, const std::string& step, const Verdict& verdict,
                       bool has_news);

// For srun, as it is about to exit. The exit code is 0 unless a node has claimed the step.
protocol::Answer ending_of(const Request& request, const std::string& step);

}  // namespace torch_env::step
