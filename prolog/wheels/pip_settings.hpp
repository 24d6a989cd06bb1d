// Hands a constraints file to pip and uv, beside those that the user has set.
#pragma once

#include <string>

#include "core/environment.hpp"
#include "core/result.hpp"

namespace torch_env::wheels {

// Saves the text in the user's cache, else in a folder of theirs under /tmp, and returns the path. The name
// is made from the text, so a file never changes and jobs can share it.
Result<std::string> save_constraints(const std::string& text, const Environment& environment);
// Where that would try first. Touches no file.
std::string constraints_path(const std::string& text, const Environment& environment);

// `prefix` is the Python environment's, which may have a pip.conf of its own; it may be empty.
void add_constraints(Environment& environment, const std::string& path, const std::string& prefix);

}  // namespace torch_env::wheels
