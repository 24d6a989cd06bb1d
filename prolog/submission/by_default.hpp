// A job that names no profile, where the site has given partitions a default one.
#pragma once

#include "core/protocol.hpp"
#include "job/session.hpp"

namespace torch_env::submission {

// Gives the request the default of the partitions that it could run in, if they have the same and the job
// uses PyTorch. Any other job is left to its node.
bool adopt_default(Session& session, Request& request, const protocol::Question& question);

}  // namespace torch_env::submission
