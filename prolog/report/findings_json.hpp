// Findings as they pass between two processes of one build.
#pragma once

#include "core/finding.hpp"
#include "core/json.hpp"

namespace torch_env::report {

Json findings_notice(const Findings& findings);
Findings findings_from(const Json& notice);

}  // namespace torch_env::report
