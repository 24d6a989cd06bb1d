// --torch-dist: the variables by which torch.distributed and torchrun find their peers.
#pragma once

#include "job/job.hpp"

namespace torch_env::launch {

// In srun steps only, and never over the user's values. Also looks at the rendezvous port, with or without
// --torch-dist. The task sees `devices`, or an unknown number if that is 0, and `own_device` is its own.
Findings set_up_distributed(const Job& job, long devices, int own_device, Environment& environment);

}  // namespace torch_env::launch
