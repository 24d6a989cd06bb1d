// A runner or an activation script can change the job's Python between our look and its start.
#pragma once

#include "job/job.hpp"

namespace torch_env {

// Turns the faults that rest on such a Python into "not checked". Only a job with such a fault, or a person
// who asks for a verdict, pays for the question to the runner.
void withdraw_if_unsure(const Job& job, Findings& findings);

}  // namespace torch_env
