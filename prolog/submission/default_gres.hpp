// A profile's `default_gres`, for a job that asks for no accelerator.
#pragma once

#include "job/context.hpp"
#include "slurm/request.hpp"

namespace torch_env::submission {

// Adds it to `job` where the job's nodes have it. The note says so, or why that could not be decided.
Findings add_default_gres(const Context& context, const profile::Profile& profile, slurm::Options& job);

Finding gres_was_added(const std::string& gres);

}  // namespace torch_env::submission
