// What a site adds to a verdict: its own checks, and the line in its log.
#pragma once

#include "job/job.hpp"

namespace torch_env {

// The functions under `checks` in site.lua. One that fails is a gap in the verdict, never a refusal.
Findings run_site_checks(Context& context, const Prepared& prepared);

void log_verdict(const Context& context, const std::string& stage, const std::string& profile,
                 const Findings& findings, const Policy& policy);

}  // namespace torch_env
