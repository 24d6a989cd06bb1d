// Hands the process over to the user's command.
#pragma once

#include "job/request.hpp"

namespace torch_env::cli {

// Returns only if the command cannot be run, having said why, with the exit code that a shell would give.
int exec_command(const Request& request, const Environment& environment);

// The same, where the program has already been looked for.
int exec_command(const std::optional<std::string>& path, const Strings& command,
                 const Environment& environment);

}  // namespace torch_env::cli
