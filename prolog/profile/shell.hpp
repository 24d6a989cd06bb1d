// Learns what a module command or a script does to an environment, by running it in a bare bash.
#pragma once

#include <string>

#include "core/deadline.hpp"
#include "core/environment.hpp"
#include "core/result.hpp"

namespace torch_env::profile {

struct ShellOutcome {
    Environment environment;
    bool failed = false;  // by its exit status, which Lmod gets wrong in both directions
    std::string messages;
    Strings functions;  // the shell functions that it defined
};

// `command` is Lmod's or Environment Modules' program; `arguments` are what would follow `module`.
Result<ShellOutcome> run_module_command(const std::string& command, const Strings& arguments,
                                        const Environment& environment, Deadline deadline);

Result<ShellOutcome> source_script(const std::string& script, const Environment& environment,
                                   Deadline deadline);

}  // namespace torch_env::profile
