// A node's hardware as `torch-env node` prints it.
#pragma once

#include <string>

#include "core/json.hpp"
#include "node/accelerators.hpp"

namespace torch_env::facts {

std::string node_text(const std::string& name, const node::Topology& topology,
                      const node::Accelerators& accelerators);
Json node_json(const std::string& name, const node::Topology& topology,
               const node::Accelerators& accelerators);

}  // namespace torch_env::facts
