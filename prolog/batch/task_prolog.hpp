// What a task prolog may do to a task, from its text alone. Slurm acts on the lines of its output that begin
// with "export" or "unset".
#pragma once

#include <optional>
#include <string>

#include "core/text.hpp"

namespace torch_env::batch {

// The variables that it may set or unset. Nothing, if it may set any, or may put code in place.
std::optional<Strings> variables_of_prolog(const std::string& text);

}  // namespace torch_env::batch
