// What a wheel's metadata asks of torch's version.
#pragma once

#include <string>

#include "wheels/name.hpp"

namespace torch_env::wheels {

// Such as ">=2.14,<3". Empty if any torch will do. Requirements that have a condition are left out.
std::string required_torch(std::string_view metadata);

// A clause that cannot be read rules nothing out: pip has the last word.
bool satisfies(const Wheel& wheel, const std::string& specifiers);

}  // namespace torch_env::wheels
