// The JSON type, by name only: include <nlohmann/json.hpp> where one is used, since it is slow to compile.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace torch_env {

using Json = nlohmann::json;

}  // namespace torch_env
