// The node's accelerators with no job: what `torch-env node` shows and judges.
#pragma once

#include "devices/node_health.hpp"
#include "job/job.hpp"

namespace torch_env::devices {

// Adds what the kernel's drivers do not publish: architectures, and the versions of the system's libraries.
Result<void> learn_drivers(node::Accelerators& accelerators, const Job& job);

// Fills in each inventory's `runtime_agrees`, where the system itself has the runtime. It opens the driver.
void compare_with_runtimes(node::Accelerators& accelerators, const Job& job, Deadline deadline);

// Gathers `libraries` itself.
Findings judge_node(HealthFacts facts, const Job& job);

}  // namespace torch_env::devices
