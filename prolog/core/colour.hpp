// Colour for reports, on terminals only.
#pragma once

#include <string>
#include <string_view>

#include "core/environment.hpp"

namespace torch_env {

// With each `error[id]` and `warning[id]` that starts a line in colour, unless NO_COLOR or TERM objects.
std::string coloured(std::string_view report, const Environment& environment);

// The same if `descriptor` is a terminal, and else the report as it is.
std::string coloured_for(int descriptor, const Environment& environment, std::string_view report);

}  // namespace torch_env
