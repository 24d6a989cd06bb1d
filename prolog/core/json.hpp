// The JSON type, by name only: include <nlohmann/json.hpp> where one is used, since it is slow to compile.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace torch_env {

using Json = nlohmann::json;

// Null if it is not JSON.
Json parse_json(std::string_view text);

// In ASCII, and on one line unless it is indented. Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& value, int indent = -1);

}  // namespace torch_env
