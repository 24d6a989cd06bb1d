// What installed packages ask of each other.
#pragma once

#include "program/interpreter.hpp"

namespace torch_env::program {

struct Requirement {
    std::string name;        // normalised
    std::string specifiers;  // ">=0.19,<0.20"
    bool is_extra = false;

    std::optional<Version> lower_bound() const;
};

// Less those that hold only for some Pythons or systems.
std::vector<Requirement> requirements_in(std::string_view metadata);
std::vector<Requirement> requirements_of(const Distribution& distribution);

// Whether `pip install` is sure to do nothing for them. Its Python is asked, once a process.
bool are_satisfied(Deadline deadline, const Program& pip, const Environment& environment,
                   const Strings& requirements);

}  // namespace torch_env::program
