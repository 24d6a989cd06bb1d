// The value of --torch-env is neither a profile nor one environment.
#pragma once

#include "core/finding.hpp"
#include "job/request.hpp"

namespace torch_env {

// `offered` are the site's profiles, and `standard` the names that are right anywhere.
Finding unknown_name(const std::string& name, const Request& request, const Strings& offered,
                     const Strings& standard);

// Before the queue: a folder that the submit host lacks may be on the nodes, or be made while the job
// `waits`.
Finding allow_for_nodes(Finding finding, const Request& request, bool waits);

}  // namespace torch_env
