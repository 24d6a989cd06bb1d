// A refusal's id in the job's Comment, where squeue and sacct show it.
#pragma once

#include "core/verdict.hpp"
#include "job/request.hpp"

namespace torch_env::step {

// A comment that is there already stays. If Slurm does not answer soon, the refusal goes ahead without.
void leave_comment(const Request& request, const Verdict& verdict);

}  // namespace torch_env::step
