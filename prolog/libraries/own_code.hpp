// How far a fault of the installed torch is the job's. Trials run without the user's code, which may choose
// another torch or prepare its import.
#pragma once

#include "job/job.hpp"

namespace torch_env::libraries {

// Its Python has a torch, all of its code was read, and neither that nor a package that it imports leads
// there.
bool leaves_torch_alone(const Job& job);

// Turns a refusal into a warning, and says why, if the user's code may run first and undo the fault, or if
// the job does not use torch at all.
void allow_for_own_code(const Job& job, Finding& finding);

bool asks_cudnn_version(const Job& job);

}  // namespace torch_env::libraries
