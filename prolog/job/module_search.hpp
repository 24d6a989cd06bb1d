// The search among the site's modules, for what a job lacks beyond its profile's.
#pragma once

#include "job/job.hpp"

namespace torch_env {

// On top of the job's modules, as the user would load them. They are only previewed, unless `for_real`.
std::optional<profile::FoundModules> search_modules(const Job& job, const profile::Lacks& lacks,
                                                    bool for_real = false);

// The loaded module that put this path's folder on a search path.
std::optional<std::string> module_of(const Job& job, const std::string& path);

}  // namespace torch_env
