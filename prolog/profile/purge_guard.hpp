// Lets a profile outlive the `module purge` that so many job scripts begin with.
//
// A small module of ours, modulefiles/internal/torch-env-profile, puts the profile's paths and variables back
// once its modules are gone. It does not reload them: the script's own loads could conflict with those.
#pragma once

#include <string>
#include <string_view>

#include "core/environment.hpp"

namespace torch_env::profile::purge_guard {

inline constexpr std::string_view module_name = "torch-env-profile";

// For MODULEPATH.
std::string folder();

// Whether a purge has happened and the guard stands in for the modules.
bool is_active(const Environment& environment);

// Tells the guard to watch `modules`, which turn `before` into `after`. Earlier instructions are dropped.
void instruct(Environment& environment, const Strings& modules, const Environment& before,
              const Environment& after);

// Adds to the instructions the library folders that were put first after the modules were loaded.
void keep_first(Environment& environment, const Strings& library_folders);

}  // namespace torch_env::profile::purge_guard
