// The shell scripts that a runtime runs on the way into an image. They are read here, and never run.
#pragma once

#include <map>
#include <optional>

#include "core/process.hpp"

namespace torch_env::container {

struct ImageScripts {
    std::map<std::string, std::string> environment;  // by file name
    std::string runscript;
};

// Those of a file are unpacked into `scratch` by the runtime's own unsquashfs, with no container started.
Result<ImageScripts> read_image_scripts(const std::string& image, const std::string& runtime,
                                        const Environment& environment, const std::string& scratch,
                                        Deadline deadline);

// Whether lines of shell do no more than test and set variables.
bool only_sets_variables(std::string_view text);

// Fails unless it can tell that the overlay, a folder or an ext3 or squashfs file, adds none of those
// scripts.
Result<void> check_overlay(const std::string& overlay, const std::string& runtime,
                           const Environment& environment, Deadline deadline);

// What `run` starts, if the runscript only hands its arguments on.
std::optional<Strings> command_of_runscript(const std::string& text, const Strings& arguments);

}  // namespace torch_env::container
