// The nodes that wheels are picked for and that extensions are compiled for.
#pragma once

#include <string>
#include <vector>

#include "pipeline/context.hpp"

namespace torch_env::pipeline {

struct TargetNode {
    std::string machine;  // aarch64
    Version glibc;
    std::string driver;  // of the stack's accelerators
    Strings gpus;        // sm_80, gfx90a
};

struct TargetNodes {
    std::string origin;             // "this machine", "partition gpu"
    std::vector<TargetNode> kinds;  // never empty
};

// The partition's kinds of node that have this stack's accelerators, by the site's node facts. Without those,
// this machine, or the one that --topology and --sysroot describe.
TargetNodes target_nodes(Context& context, Stack stack);

}  // namespace torch_env::pipeline
