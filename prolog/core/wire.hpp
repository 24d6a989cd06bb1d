// JSON between our own processes. JSON text must be UTF-8 while paths and variables are any bytes, so each
// byte travels as the code point of the same number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/environment.hpp"
#include "core/json.hpp"

namespace torch_env::wire {

// One line of ASCII.
std::string encode(const Json& value);
std::optional<Json> decode(std::string_view text);

// An object in which null means unset.
Json from_patch(const Patch& patch);
Patch to_patch(const Json& object);

}  // namespace torch_env::wire
