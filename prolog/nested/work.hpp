// What a script's command is there for, and what it may leave for those after it.
#pragma once

#include "job/job.hpp"

namespace torch_env::nested {

// Not `python --version`, nor code after -c that only prints or tests.
bool does_real_work(const Job& command);

// Whether its code may run an installer, or names a settings file among `places`, which it may then rewrite.
bool may_change_environment(const Job& command, const Strings& places);

// Any program may write a module of the user's own. A well-known package takes one that can install.
bool may_make_module(const Job& command, const std::string& name);

// `python -m torch.utils.collect_env`, which runs pip only to list what is there.
bool describes_environment(const Job& command);

}  // namespace torch_env::nested
