// What can be told of an Apptainer or Singularity image without starting it.
#pragma once

#include <string>

#include "core/result.hpp"

namespace torch_env::container {

// The architecture of a SIF file or a sandbox folder, as uname has it; empty where the image does not say.
// An error completes "the image ...", and means that no runtime could start it.
Result<std::string> image_machine(const std::string& path);

}  // namespace torch_env::container
