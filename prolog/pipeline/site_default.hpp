// A partition's default profile stands in for --torch-env, but only for a job that is seen to use PyTorch.
#pragma once

#include "job/session.hpp"

namespace torch_env::pipeline {

// False where the command's words, or the imports of its code, rule it out. No Python is started.
bool may_use_torch(Session& session, const Request& request);

// By a short look that loads nothing. A job that cannot be read that far is taken not to.
bool is_seen_to_use_torch(Session& session, Request request);

// `value` is PROFILE or PROFILE:MODE. Leaves the request alone, and gives false, if the site has no such
// profile: a mistake of the site's must not reach a job that did not ask for us.
bool take_default(Session& session, Request& request, const std::string& value);

}  // namespace torch_env::pipeline
