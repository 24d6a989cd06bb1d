// What activating a conda environment does to the variables, worked out without running conda.
#pragma once

#include <string>

#include "core/environment.hpp"
#include "core/result.hpp"

namespace torch_env::batch {

struct Activation {
    std::string prefix;
    Environment environment;
    Strings scripts;  // of its packages, to be sourced next; only those that could steer Python
};

// For a venv that is activated by name, with no script to read.
struct VenvScript {
    std::string made_at;  // which leads elsewhere once the venv is copied or moved; empty if it does not say
    bool is_edited = false;  // so it has to be run
};

VenvScript read_venv_script(const std::string& file, Environment environment);

// The installation, if `path` is its bin/activate or its etc/profile.d/conda.sh. Otherwise empty.
std::string conda_root_of(const std::string& path);

// `name` may be a path. A name that several environments have is an error, since conda's settings decide.
Result<Activation> activate_conda(const std::string& name, const std::string& root,
                                  const Environment& environment, const std::string& directory);

}  // namespace torch_env::batch
