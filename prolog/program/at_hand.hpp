// The user's other Python environments and tools, known from their files. Ask only on the way to a finding.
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

// Whether the environment at `prefix` has all of these top-level modules.
bool has_modules(const std::string& prefix, Strings modules);

// Looks where torch.utils.cpp_extension looks.
bool finds_nvcc(const Environment& environment);

struct EnvironmentAtHand {
    std::string prefix;
    std::string activation;  // a command
};

// The module that a package's command of that name starts, if one of the environments below has it.
std::optional<std::string> module_of_command_at_hand(const Program& program, const Environment& environment);

// The first of ./.venv, ./venv, those beside the script and conda's that has all of `modules`, and is not
// `current`.
std::optional<EnvironmentAtHand> environment_with(const Strings& modules, const Program& program,
                                                  const Environment& environment, const std::string& current);

// The top-level modules that the job surely needs of its environment, whether or not they are installed.
Strings modules_needed(const Interpreter& interpreter);
// A guess at the same where no Python can be asked: those in the script's unindented imports, less the user's
// own. Standard modules are among them.
Strings modules_named(const Program& program);

}  // namespace torch_env::program
