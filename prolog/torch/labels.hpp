// What a companion of torch says that it was built for. Some check this as they are imported, and fail though
// every symbol binds.
#pragma once

#include <optional>
#include <string>

#include "program/interpreter.hpp"
#include "torch/build.hpp"

namespace torch_env::torch {

// The release in its `Requires-Dist: torch==`.
std::optional<Version> pinned_torch(loader::System& system, const program::Distribution& distribution);

// "PyTorch 2.5.1" or "CUDA 11", if a package that pins torch contradicts this build. Otherwise empty.
std::string other_target(loader::System& system, const program::Distribution& distribution,
                         const Strings& files, const Build& build);

}  // namespace torch_env::torch
