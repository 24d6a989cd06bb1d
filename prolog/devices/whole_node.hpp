// The node's accelerators with no job: what `torch-env node` shows and judges.
#pragma once

#include "devices/node_health.hpp"
#include "job/job.hpp"

namespace torch_env::devices {

// Adds what the kernel's drivers do not publish: architectures, and the versions of the system's libraries.
Result<void> learn_drivers(node::Accelerators& accelerators, const Job& job);

// Gathers `libraries` itself.
Findings judge_node(HealthFacts facts, const Job& job);

}  // namespace torch_env::devices
