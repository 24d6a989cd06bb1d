// Learns what a module command would do to the variables, while the modulefiles run no command and write no
// file. The other half is in modulefiles/preview, which the module system's own interpreter loads first.
#pragma once

#include "profile/shell.hpp"

namespace torch_env::profile {

// The user's own files are evaluated, with their commands withheld, only to set up a job that is starting.
enum class Purpose { looking, job };

// Whether the command is known to load the other half. If not, it is never asked for a preview.
bool can_preview(const std::string& command, const Environment& environment, Deadline deadline,
                 Purpose purpose);

// The arguments are those of run_module_command. What the module system prints is read, never evaluated.
Result<ShellOutcome> preview_module_command(const std::string& command, const Strings& arguments,
                                            const Environment& environment, Deadline deadline,
                                            Purpose purpose = Purpose::looking);

// Sources a script so that it writes no file and finds no program of the user's. Its modules are previewed.
Result<ShellOutcome> preview_script(const std::string& script, const Environment& environment,
                                    Deadline deadline, Purpose purpose = Purpose::looking);

}  // namespace torch_env::profile
