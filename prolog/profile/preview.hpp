// Learns what a module command would do to the variables, while the modulefiles run no command and write no
// file. The other half is in modulefiles/preview, which the module system's own interpreter loads first.
#pragma once

#include "profile/shell.hpp"

namespace torch_env::profile {

// The arguments are those of run_module_command. What the module system prints is read, never evaluated.
Result<ShellOutcome> preview_module_command(const std::string& command, const Strings& arguments,
                                            const Environment& environment, Deadline deadline);

// Really sources one of the site's scripts, but the modules that it loads are previewed.
Result<ShellOutcome> preview_script(const std::string& script, const Environment& environment,
                                    Deadline deadline);

}  // namespace torch_env::profile
