// The admin's evidence: what was refused and why, and what became of the jobs that only would have been.
#pragma once

#include "core/json.hpp"
#include "history/logged_jobs.hpp"
#include "slurm/controller.hpp"

namespace torch_env::history {

// As `torch-env stats --json` prints it. sacct is asked only about the jobs that would have been refused.
Json statistics_of(const LoggedJobs& log, const slurm::Controller& controller);

std::string statistics_text(const Json& statistics);

}  // namespace torch_env::history
