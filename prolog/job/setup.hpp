// The checks of the groups site, profile and module: whether the job got the environment that it asked for.
#pragma once

#include "core/check.hpp"
#include "core/finding.hpp"
#include "profile/chooser.hpp"

namespace torch_env {

extern const Check module_load_failed;
extern const Check module_swapped;

// `message` begins with the file and the line.
Finding site_mistake(const std::string& message);

Finding several_profiles(const Strings& names);

Finding gres_was_added(const std::string& gres);
Finding gres_was_withheld(const std::string& gres, const std::string& why);

// For `resolve`, which has no program whose torch could do without one.
Finding no_toolkit(const profile::Profile& profile, const Strings& offered, const Environment& environment);

Findings check_modules(const profile::Choice& choice, const std::string& site_file);

}  // namespace torch_env
