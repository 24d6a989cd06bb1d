// The user's own `apptainer exec ...` or `singularity run ...`.
#pragma once

#include <optional>
#include <string>

#include "core/environment.hpp"

namespace torch_env::container {

struct Option {
    std::string name;  // the long one, without its dashes
    std::string value;
};

struct Invocation {
    std::string verb;    // exec, run, shell
    Strings options;     // the runtime's own, as typed, without their values
    std::string config;  // named by --config
    std::string image;   // a path or a URI; empty where an option that we do not know may hide it

    std::vector<Option> settings;  // the options again, with their values
    Strings command;               // what follows the image

    bool names_a_file() const;
};

// `arguments` follow the runtime's name. Nothing if they start no container: pull, build, --version.
std::optional<Invocation> read_invocation(const Strings& arguments);

// Whether a flag, a variable, the site's apptainer.conf or a wrapper at `runtime` turns on "nv" or "rocm".
bool passes_gpus(const std::string& vendor, const Invocation& invocation, const std::string& runtime,
                 const Environment& environment);

}  // namespace torch_env::container
