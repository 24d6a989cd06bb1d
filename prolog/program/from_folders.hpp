// An interpreter that cannot be asked, since it is for another architecture, read from its folders.
#pragma once

#include <optional>

#include "program/interpreter.hpp"

namespace torch_env::program {

// For a venv, a conda environment or a Python with a prefix of its own. It finds the search path, torch and
// the distributions; the script is not read. `machine` is the architecture that it will run on: "aarch64".
std::optional<Interpreter> interpreter_from_folders(const Program& program, const Environment& environment,
                                                    const std::string& machine);

}  // namespace torch_env::program
