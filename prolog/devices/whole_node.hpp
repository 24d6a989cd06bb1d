// The node's accelerators with no job: what `torch-env node` shows and judges.
#pragma once

#include "core/lua.hpp"
#include "devices/node_health.hpp"
#include "loader/system.hpp"

namespace torch_env::devices {

// Adds what the kernel's drivers do not publish: architectures, and the versions of the system's libraries.
Result<void> learn_drivers(node::Accelerators& accelerators, const node::Source& source,
                           const Environment& environment, loader::System& system, Lua& lua);

// Gathers `libraries` itself.
Findings judge_node(HealthFacts facts, const node::Source& source, loader::System& system);

}  // namespace torch_env::devices
