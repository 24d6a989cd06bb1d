// What can be told of an Apptainer or Singularity image without starting it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/result.hpp"

namespace torch_env::container {

// The architecture of a SIF file or a sandbox folder, as uname has it; empty where the image does not say.
// An error completes "the image ...", and means that no runtime could start it.
Result<std::string> image_machine(const std::string& path);

// Where the file's root file system begins, if that is a squashfs with no overlay beside it.
std::optional<std::uint64_t> root_offset(const std::string& path);

}  // namespace torch_env::container
