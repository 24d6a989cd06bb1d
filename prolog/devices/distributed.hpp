// --torch-dist: the variables by which torch.distributed and torchrun find their peers.
#pragma once

#include "devices/devices.hpp"
#include "job/job.hpp"

namespace torch_env::devices {

// In srun steps only, and never over the user's values. Also looks at the rendezvous port, with or without
// the option.
Findings set_up_distributed(const Job& job, const DeviceOutcome& devices, Environment& environment);

}  // namespace torch_env::devices
