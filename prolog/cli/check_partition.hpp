// torch-env check --partition: the verdict that sbatch or srun would give, and job scripts by hand.
#pragma once

#include "cli/command_line.hpp"
#include "submission/rehearsal.hpp"

namespace torch_env::cli {

// If the command is a job script, makes the request follow its #! and #SBATCH lines as far as no option
// overrides them.
submission::Submitted read_job(const Arguments& arguments, Request& request);

// Returns the exit code.
int check_partition(Request request, submission::Submitted job, bool as_json);

}  // namespace torch_env::cli
