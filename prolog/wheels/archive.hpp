// A look at the list of files at the end of a wheel. Nothing is unpacked.
#pragma once

#include <string>

#include "core/platform.hpp"
#include "core/result.hpp"

namespace torch_env::wheels {

// The accelerator that the torch in a wheel has a library for; cpu for any other wheel. An error completes
// "the file ...".
Result<Stack> stack_in_archive(const std::string& path);

}  // namespace torch_env::wheels
