// What installed packages ask of each other.
#pragma once

#include "program/interpreter.hpp"

namespace torch_env::imports {

struct Requirement {
    std::string name;        // normalised
    std::string specifiers;  // ">=0.19,<0.20"
    bool is_extra = false;

    bool is_met_by(const std::string& version) const;
    std::optional<Version> lower_bound() const;
};

// Less those that hold only for some Pythons or systems.
std::vector<Requirement> requirements_of(const program::Distribution& distribution);

}  // namespace torch_env::imports
