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

// Where pip in an image puts a user's packages. One path may be another image on another architecture.
std::string packages_folder(const std::string& home, const std::string& image, const std::string& machine);
// Where it once did, for all images of one file name. We leave that folder as it is.
std::string former_packages_folder(const std::string& home, const std::string& image);

// The runtime's command line and environment for running `command` inside. Variables go by the environment
// alone, since other users can read a process's arguments.
ProcessRequest entering(const Entry& entry, const Strings& command, Environment environment);

}  // namespace torch_env::container
