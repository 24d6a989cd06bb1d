// Finds the module command and the modulefiles, also for a job that was started with no environment.
#pragma once

#include <optional>
#include <string>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "profile/site.hpp"
#include "wire/deadline.hpp"

namespace torch_env::profile {

struct ModuleSystem {
    Result<std::string> command;
    Environment environment;  // the job's, with a PATH and a MODULEPATH

    // Otherwise Environment Modules.
    bool is_lmod() const;
};

// The variables that tell where modules are, for a submitting client to pass to a job that exports none.
Environment module_variables(const Environment& environment);

ModuleSystem find_module_system(const ModuleSettings& settings, const Environment& job,
                                const Environment& submitter, Deadline deadline);

// The loaded module that adds the folder of `path` to some variable.
std::optional<std::string> module_providing(const ModuleSystem& system, const Environment& environment,
                                            const std::string& path, Deadline deadline);

}  // namespace torch_env::profile
