// A plan as people read it.
#pragma once

#include "binding/plan.hpp"

namespace torch_env::binding {

// A row for each NUMA node, with a character for each core that names its task; then a row for each task.
std::string draw_map(const node::Topology& topology, const std::vector<Task>& tasks);

}  // namespace torch_env::binding
