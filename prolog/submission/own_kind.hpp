// Gathers the facts of the node that this runs on.
#pragma once

#include "facts/kind.hpp"
#include "job/context.hpp"

namespace torch_env::submission {

// The part of `torch-env node --json` that facts::Store keeps. `libcuda` is the version of the system's.
Json own_facts(Context& context, node::Accelerators accelerators, const std::string& libcuda);

// The modules in those folders of a MODULEPATH that `sharing` does not have.
Strings unshared_modules(const Strings& module_path, const facts::Sharing& sharing);

}  // namespace torch_env::submission
