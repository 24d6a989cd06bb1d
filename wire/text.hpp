// The string operations that the plugin needs too.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torch_env {

using Strings = std::vector<std::string>;

enum class Empty { drop, keep };

Strings split(std::string_view text, char separator, Empty empty = Empty::drop);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

// The whole of the text as a number.
std::optional<long> parse_integer(std::string_view text, int base = 10);

}  // namespace torch_env
