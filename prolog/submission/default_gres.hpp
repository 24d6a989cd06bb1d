// A profile's `default_gres`, for a job that asks for no accelerator.
#pragma once

#include "job/job.hpp"
#include "slurm/request.hpp"

namespace torch_env::submission {

// Adds it to `job` where the job's nodes have it. The note says so, or why that could not be decided.
Findings add_default_gres(const Job& here, const profile::Profile& profile, slurm::Options& job);

}  // namespace torch_env::submission
