// The search among the site's modules for those that give a job something that it lacks.
#pragma once

#include "job/job.hpp"

namespace torch_env {

struct FoundModules {
    Strings modules;  // in the order of loading
    Environment environment;
    Action by_hand;  // "module swap gcc/9.5.0 gcc/11.3.0"
};

// Nothing if the environment will do. Otherwise the kind of module ("cuda", "cudnn", "gcc") that it lacks
// next, which is empty if no module can help.
using ModuleTest = std::function<std::optional<std::string>(const Environment&)>;

// Previews modules of a kind on top of the job's, the likeliest first, until `test` is content. One module
// may only uncover the need for the next. `named` are tried in place of those of the first kind.
std::optional<FoundModules> search_modules(const Job& job, const std::string& kind, const ModuleTest& test,
                                           const Strings& named = {});

// The loaded module that put this path's folder on a search path.
std::optional<std::string> module_of(const Job& job, const std::string& path);

}  // namespace torch_env
