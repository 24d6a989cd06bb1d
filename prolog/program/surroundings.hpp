// What the job's variables point to, apart from its interpreter. Each costs a few lookups.
#pragma once

#include <optional>
#include <string>

#include "program/interpreter.hpp"

namespace torch_env::program {

struct ActiveEnvironment {
    std::string variable;  // VIRTUAL_ENV or CONDA_PREFIX
    std::string prefix;
    std::string python;
};

// The environment that the user activated, if it has a Python and this interpreter is not that one.
std::optional<ActiveEnvironment> other_active_environment(const Interpreter& interpreter,
                                                          const Environment& environment);

// Looks where torch.utils.cpp_extension looks.
bool finds_nvcc(const Environment& environment);

}  // namespace torch_env::program
