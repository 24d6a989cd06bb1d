// Does no harm: the folders that our module loads put on LD_LIBRARY_PATH must not displace the libraries that
// a torch brings. Only that variable changes, so nvcc and the headers stay.
#pragma once

#include "job/job.hpp"
#include "torch/installation.hpp"

namespace torch_env::libraries {

// Makes the job's environment anew from the one that its modules gave.
void put_own_libraries_first(Job& job);
Findings tell_of_adjustment(const Job& job);

// The environment after the loads, less what an outer step of ours did to its library path, and with a record
// of which folders our loads added, here or in that step.
Environment note_module_folders(const Job& job, Environment environment);

// Drops that record, so that an environment that we can no longer change is judged as it stands.
void forget_module_folders(Environment& environment);

// `environment` comes from note_module_folders. What the user put on the path is left as it is.
Environment protect_own_libraries(loader::System& system, const program::Program& program,
                                  const torch::Installation& torch, const Environment& environment);

}  // namespace torch_env::libraries
