// What a site adds to a verdict: its own checks, and the line in its log.
#pragma once

#include "job/job.hpp"

namespace torch_env {

// The functions under `checks` in site.lua. One that fails is a gap in the verdict, never a refusal.
Findings run_site_checks(const Job& job);

// `asked` are the client's options, at submission.
void log_verdict(const Job& job, const std::string& stage, const Findings& findings,
                 const slurm::Options& asked = {});

}  // namespace torch_env
