// Users' text, made safe to show.
#pragma once

#include <string>
#include <string_view>

namespace torch_env {

// Writes control characters, and bytes that are not UTF-8, as \xNN. A file name can then neither forge a
// line of the report nor steer the terminal.
std::string printable(std::string_view text);

// "torch-env: MESSAGE", as one line that is safe to show.
std::string own_line(const std::string& message);

}  // namespace torch_env
