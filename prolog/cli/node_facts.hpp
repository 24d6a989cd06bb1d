// What `torch-env node` prints.
#pragma once

#include <string>

#include "core/json.hpp"
#include "node/accelerators.hpp"

namespace torch_env::cli {

struct NodeFacts {
    std::string name;
    const node::Topology& topology;
    node::Accelerators accelerators;  // with their architectures
    std::string libcuda;              // the version of the system's
};

std::string node_text(const NodeFacts& facts);
Json node_json(const NodeFacts& facts);

}  // namespace torch_env::cli
