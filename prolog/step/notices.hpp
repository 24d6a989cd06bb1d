// The values that the tasks of a node post for each other.
#pragma once

#include "core/json.hpp"
#include "job/job.hpp"
#include "report/findings_json.hpp"

namespace torch_env::step {

using report::findings_from;
using report::findings_notice;

// The environment travels as changes, since each task has variables of its own. Of the interpreter, only what
// the per-task stage reads is kept.
Json job_notice(const Job& job);
Job job_from(Session& session, const Request& request, const Json& notice);

}  // namespace torch_env::step
