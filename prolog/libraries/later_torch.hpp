// Protects a torch that is chosen after we have gone: in a shell, a notebook or a script that cannot be read.
// python/later_torch is put on PYTHONPATH. At `import torch` it asks which libraries our folders would
// displace, and loads those first: ld.so takes a library that is loaded already before it searches.
// People overwrite PYTHONPATH, so a bash of the job also puts the folders of a wheel that it activates first.
#pragma once

#include "job/job.hpp"
#include "torch/installation.hpp"

namespace torch_env::libraries {

// Only where our folders are on the library path, and a Python that we have not seen may start.
void watch_for_later_torch(Job& job);

void add_hook(Environment& environment);
void remove_hook(Environment& environment);
// Whether the Python of a script's command would run the hook as it starts.
bool runs_hook(const Job& command);
// Whether our folders would displace the libraries of a torch that a script starts without srun.
bool needs_hook(const Job& command);
// Of a script that has been read.
bool script_does_without_hook(const Job& script);

// The answer, for a Python that started in `environment`. Each file follows those that it needs.
Strings libraries_to_preload(loader::System& system, const torch::Installation& torch,
                             Environment environment);

}  // namespace torch_env::libraries
