// Puts predicted import faults to the real interpreter. Installed packages are imported, never the user's
// code.
#pragma once

#include "program/interpreter.hpp"

namespace torch_env::program {

// The interpreter's script facts, less the faults that do not happen, and with the others marked confirmed or
// in doubt. `suspects` names more packages to try, if the job imports them, and standard modules to try torch
// without, if the job hides them. Starts nothing for a sound job.
Script confirm_imports(const Program& program, const Interpreter& interpreter, const Environment& environment,
                       const Strings& suspects, Deadline deadline);

}  // namespace torch_env::program
