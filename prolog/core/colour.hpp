// Colour for reports, on terminals only.
#pragma once

#include <string>
#include <string_view>

#include "core/environment.hpp"

namespace torch_env {

// The report as it should be written to `descriptor`: with each `error[id]` and `warning[id]` that starts a
// line in colour if that is a terminal and neither NO_COLOR nor TERM objects.
std::string coloured_for(int descriptor, const Environment& environment, std::string_view report);

}  // namespace torch_env
