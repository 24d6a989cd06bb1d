// A plan as people read it, and as JSON.
#pragma once

#include "binding/plan.hpp"
#include "core/json.hpp"

namespace torch_env::binding {

// A row for each NUMA node, with a character for each core that names its task; then a row for each task.
std::string draw_map(const node::Topology& topology, const std::vector<Task>& tasks);

Json plan_json(const std::vector<Task>& tasks);

}  // namespace torch_env::binding
