// A glance at the imports of a Python command, which starts no interpreter.
#pragma once

#include "program/command.hpp"

namespace torch_env::program {

// False only if its code, and the user's modules that this reaches, import nothing but everyday standard
// modules and packages that have no word of torch. Whatever is unusual is left to the interpreter.
bool may_import_torch(const Program& python, const Environment& environment);

}  // namespace torch_env::program
