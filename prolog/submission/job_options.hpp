// The mistakes in a job's options that Slurm accepts, and that end the job or are lost on it.
#pragma once

#include <functional>

#include "submission/submitted.hpp"

namespace torch_env::submission {

// A finding about a folder has that as its cause's file, and holds only for nodes that share it.
Findings check_job_options(const Job& here, const Submitted& submitted);

// Those findings for nodes that may have folders of their own.
Findings as_far_as_shared(Findings findings, const std::function<bool(const std::string&)>& is_shared);

}  // namespace torch_env::submission
