// Text in aligned columns.
#pragma once

#include <string>
#include <vector>

#include "core/text.hpp"

namespace torch_env {

std::string format_table(const std::vector<Strings>& rows, std::string_view indent = "");

}  // namespace torch_env
