// The nodes that wheels are picked for and that extensions are compiled for.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"

namespace torch_env::install {

struct TargetNode {
    std::string machine;  // aarch64
    Version glibc;
    std::string driver;  // of the stack's accelerators
    Strings gpus;        // sm_80, gfx90a
};

struct TargetNodes {
    std::string origin;             // "this machine", "partition gpu"
    std::vector<TargetNode> kinds;  // never empty
    std::string doubt;              // why the partition's nodes may be unlike these
};

// The kinds of node that have this stack's accelerators, by the site's node facts: the partition's, or the
// whole cluster's if none is named. Without facts, this machine. --topology and --sysroot outrank both. An
// error is a partition that Slurm does not have.
Result<TargetNodes> target_nodes(const Job& job, Stack stack);

}  // namespace torch_env::install
