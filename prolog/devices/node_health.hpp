// Whether a node is so broken that it should take no more jobs. Only proof counts.
#pragma once

#include "devices/driver.hpp"
#include "slurm/request.hpp"

namespace torch_env::devices {

struct HealthFacts {
    const node::Accelerators& accelerators;
    Result<std::vector<slurm::Gres>> configured;  // what Slurm was told that the node has
    Result<DriverLibrary> libcuda;                // the system's
    bool may_drain = false;                       // slurmd is asking
};

// Each summary is fit to be a drain reason: short, and it says what to do.
Findings check_node_health(const HealthFacts& facts);

}  // namespace torch_env::devices
