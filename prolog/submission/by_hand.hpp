// For `torch-env check`: a job script as sbatch would take it, and the verdict that sbatch would give.
#pragma once

#include "pipeline/flow.hpp"
#include "submission/submitted.hpp"

namespace torch_env::submission {

// Which of the request's parts a person has given. They outrank the script's #SBATCH lines.
struct Given {
    bool profile = false;
    bool partition = false;
};

// If the command is a job script, makes the request follow its #! and #SBATCH lines. An error says why a file
// that is meant as one cannot be.
Result<Submitted> read_job_script(Request& request, Given given);

// What sbatch would say of the script's #SBATCH lines, if this machine were the node.
void add_verdict_on_options(pipeline::Outcome& outcome, const Submitted& submitted);

// For the nodes of the request's partition. An error is a partition that Slurm does not have.
Result<Verdict> verdict_for_partition(Session& session, Request request, Submitted submitted);

}  // namespace torch_env::submission
