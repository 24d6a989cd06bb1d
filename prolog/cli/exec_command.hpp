// Hands the process over to the user's command.
#pragma once

#include "job/request.hpp"

namespace torch_env::cli {

// Returns only if the command cannot be run, having said why, with the exit code that a shell would give.
int exec_command(const Request& request, const Environment& environment);

}  // namespace torch_env::cli
