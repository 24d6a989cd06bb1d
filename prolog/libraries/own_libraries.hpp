// Does no harm: the folders that our module loads put on LD_LIBRARY_PATH must not displace the libraries that
// a torch brings. Only that variable changes, so nvcc and the headers stay.
#pragma once

#include "job/job.hpp"
#include "torch/import_model.hpp"

namespace torch_env::libraries {

// Makes the job's environment anew from the one that its modules gave. If that has to serve the torches of
// `commands` as well, it is one under which all of them load.
void put_own_libraries_first(Job& job, const std::vector<Job>& commands = {});
Findings tell_of_adjustment(const Job& job);

// The environment after the loads, less what an outer step of ours did to its library path, and with a record
// of which folders our loads added, here or in that step.
Environment note_module_folders(const Job& job, Environment environment);

// A folder that the job has added too, by a module or by hand, is the job's.
Strings noted_folders(const Environment& environment);
void note_as_ours(Environment& environment, const Strings& folders);
bool has_module_folders(const Environment& environment);

// For an environment that a job has already: what we put first for one torch is just more of ours to another.
void freeze_module_folders(Environment& environment);

// `environment` comes from note_module_folders. What the user put on the path is left as it is.
Environment protect_own_libraries(loader::System& system, const program::Program& program,
                                  const torch::Installation& torch, const Environment& environment);

// For a running shell: puts the folders of the torch that it has activated first, in place of the last one's.
Environment suit_active_torch(loader::System& system, const std::optional<torch::Installation>& torch,
                              Environment environment);

// Whether the model loads `torch` in `environment`, once that is adjusted.
bool torch_loads(const Job& job, const torch::Installation& torch, const Environment& environment);

// With cuDNN's parts.
std::vector<loader::Library> libraries_of(const torch::ImportModel& model);

}  // namespace torch_env::libraries
