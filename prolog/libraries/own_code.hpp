// How far a fault of the installed torch is the job's. Trials run without the user's code, which may choose
// another torch or prepare its import.
#pragma once

#include "libraries/libraries.hpp"

namespace torch_env::libraries {

// All of the job's code was read, and neither it nor a package that it imports leads to torch.
bool imports_no_torch(const program::Program& program, const program::Interpreter& interpreter);

// Turns a refusal into a warning, and says why, if the user's code may run first and undo the fault, if the
// trial left it in doubt, or if the job does not use torch at all.
void allow_for_own_code(const LibraryRequest& request, Finding& finding);

// Whether the user's code asks cuDNN for its version.
bool asks_cudnn_version(const LibraryRequest& request);

}  // namespace torch_env::libraries
