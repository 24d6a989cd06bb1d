// The verdict on a job over all the nodes that it could be given.
#pragma once

#include "submission/submitted.hpp"

namespace torch_env::submission {

// What is not checked, if the job names a partition that Slurm does not have.
inline constexpr std::string_view no_such_partition = "partition";

// Grave findings mean that it fails on every one of them. With no facts, Slurm is not asked and nothing is
// loaded. `here` is the job as this host has it, not yet prepared, and its site must be sound.
Findings evaluate_before_queue(const Job& here, const Submitted& submitted);

// A clause, if what the job lacks now may be there when it starts.
std::string why_it_waits(const slurm::Options& options);

}  // namespace torch_env::submission
