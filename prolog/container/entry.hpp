// The way into a profile's image. The job's environment carries it from the prologue to the shims, which
// work out the container's environment when they run, after all that a batch script has exported.
#pragma once

#include <optional>
#include <string>

#include "core/platform.hpp"
#include "core/process.hpp"

namespace torch_env::container {

struct Entry {
    std::string image;
    std::string runtime;  // its path; empty if there is none
    std::string vendor;   // nv, rocm, or empty
    Strings variables;    // the profile's own, which outrank the image's

    static std::optional<Entry> read(const Environment& environment);
    // Also puts the shims first on PATH.
    void write(Environment& environment) const;
};

// Apptainer, else Singularity.
std::optional<std::string> find_runtime(const Environment& environment);

// What the runtimes call the switch for a stack's devices: nv, rocm, or empty.
std::string vendor_of(Stack stack);

// The runtime's command line and environment for running `command` inside.
ProcessRequest entering(const Entry& entry, const Strings& command, Environment environment);

}  // namespace torch_env::container
