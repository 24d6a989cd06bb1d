// What a mistyped name was probably meant to be.
#pragma once

#include <optional>
#include <string>

#include "core/text.hpp"

namespace torch_env {

// Up to three candidates that so many edits at most tell from `name`, the closest first.
Strings names_within(std::size_t edits, const std::string& name, Strings candidates);

// The closest of `candidates`, if few letters tell it from `name`.
std::optional<std::string> likely_meant(const std::string& name, const Strings& candidates);

// The longest start of an absolute path that exists.
std::string existing_part(std::string path);

// One that exists, and differs from it by a slip in each part that does not.
std::optional<std::string> nearest_path(const std::string& path);

}  // namespace torch_env
