// A look into a wheel, through the list of files at its end. Nothing is written.
#pragma once

#include <string>

#include "core/platform.hpp"
#include "core/result.hpp"

namespace torch_env::wheels {

// The accelerator that the torch in a wheel has a library for; cpu for any other wheel. An error completes
// "the file ...".
Result<Stack> stack_in_archive(const std::string& path);

// The text of its METADATA; empty if that cannot be had.
std::string metadata_in_archive(const std::string& path);

}  // namespace torch_env::wheels
