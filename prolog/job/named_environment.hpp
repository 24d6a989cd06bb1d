// --torch-env=~/envs/llm: the option names a venv or a conda environment. We activate that, and go on as for
// `auto`.
#pragma once

#include "job/job.hpp"

namespace torch_env {

bool is_path(std::string_view name);
bool is_environment(const std::string& folder);
// For comparing and showing: a profile's name has no letter case, and a path keeps its own.
std::string canonical_name(std::string_view name);

// The folder that a path means, whether or not it exists.
std::string folder_meant(std::string_view path, const Request& request);
// Several, if conda has several of that name.
Strings environments_called(std::string_view name, const Request& request);

// For Job's constructor. Activates the environment in `incoming`, as far as that takes no script.
void take_named_environment(Job& job);
// If the job really runs, so do the activation's scripts. An environment with no Python makes it unusable.
void finish_activation(Job& job);
bool is_in_named_environment(const Environment& environment);
// The line that mends it, if the job has since put the folder of `python` ahead of that environment.
std::optional<std::string> activation_undone(const Environment& environment, const std::string& python);
Strings unrun_scripts(const Environment& environment);

// Puts it back ahead of the modules' folders, as if it had been activated after they were loaded.
void keep_named_environment_first(Job& job);

// Tells the node what the name meant at submission, where there were the user's variables to go by.
Patch memo_of_name(const Request& as_given, const Job& here);

}  // namespace torch_env
