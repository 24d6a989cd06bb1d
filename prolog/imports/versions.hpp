// Whether an installed release is one that another package asks for.
#pragma once

#include "program/requirements.hpp"
#include "wheels/requirement.hpp"

namespace torch_env::imports {

inline bool is_met_by(const program::Requirement& requirement, const std::string& version) {
    const auto wheel = wheels::read_name(fmt::format("any-{}-py3-none-any.whl", version));
    return !wheel || wheels::satisfies(*wheel, requirement.specifiers);
}

}  // namespace torch_env::imports
