// What keeps our modules out of the way of the job's own, once they are chosen and loaded.
#pragma once

#include "job/job.hpp"

namespace torch_env::pipeline {

// A step that chose no modules keeps those that its job was lent.
void keep_earlier_loan(Job& job);

// What the job was lent, if that is still whole and leaves this step nothing lacking. Then no module command
// need run, just as after a `module load` in the script.
std::optional<profile::Choice> standing_loan(const Job& job, const profile::Lacks& lacks);

// Undoes a swap of a module that the job loaded for itself, or that its torch needs. Ours are lent instead.
void spare_own_modules(Job& job);

// A job that may have `module` commands of its own gets our modules as a profile::Loan. Returns
// whether it is such a job.
bool lend_modules(Job& job);

// The folders of the user's own modules, where those serve the profile, outlive a purge as ours do.
void hold_serving_modules(Job& job);

}  // namespace torch_env::pipeline
