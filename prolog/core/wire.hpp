// The JSON of wire/json.hpp, whose strings hold any bytes, to and from the program's own type.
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
