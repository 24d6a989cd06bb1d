// Ends a step whose ranks on this node were refused. The others would wait for them in their rendezvous.
#pragma once

#include <cstdint>

namespace torch_env::spank {

// Only that step: the allocation and its batch script go on.
void end_step_elsewhere(std::uint32_t job, std::uint32_t step, bool heterogeneous);

}  // namespace torch_env::spank
