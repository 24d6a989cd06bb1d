// Whether a release is one that another package asks for.
#pragma once

#include <string>

#include "program/requirements.hpp"
#include "wheels/name.hpp"

namespace torch_env::wheels {

// Such as ">=2.14,<3". Empty if any torch will do. Requirements that have a condition are left out.
std::string required_torch(std::string_view metadata);

// A clause that cannot be read rules nothing out: pip has the last word.
bool satisfies(const Wheel& wheel, const std::string& specifiers);
bool is_met_by(const program::Requirement& requirement, const std::string& version);

}  // namespace torch_env::wheels
