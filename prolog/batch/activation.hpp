// What activating a venv or a conda environment does to the variables, worked out without running either's
// scripts.
#pragma once

#include <string>

#include "core/environment.hpp"
#include "core/result.hpp"

namespace torch_env::batch {

struct Activation {
    std::string prefix;
    Environment environment;
    Strings scripts;    // of conda packages, to be sourced next; only those that could steer Python
    std::string added;  // lines that the user has added to a venv's script
};

struct VenvScript {
    std::string made_at;  // which leads elsewhere once the venv is copied or moved; empty if it does not say
    std::string added;    // as above
    bool is_edited = false;  // within its own functions or branches
};

VenvScript read_venv_script(const std::string& script);

bool is_venv_script(const std::string& path);
Result<Activation> activate_venv(const std::string& script, const Environment& environment);

// The installation, if `path` is its bin/activate or its etc/profile.d/conda.sh. Otherwise empty.
std::string conda_root_of(const std::string& path);

// `name` may be a path. A name that several environments have is an error, since conda's settings decide.
Result<Activation> activate_conda(const std::string& name, const std::string& root,
                                  const Environment& environment, const std::string& directory);

}  // namespace torch_env::batch
