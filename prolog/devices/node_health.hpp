// Whether a node is so broken that it should take no more jobs. Only proof counts.
#pragma once

#include <map>

#include "devices/driver.hpp"
#include "slurm/request.hpp"

namespace torch_env::devices {

// The summary of each finding about these is fit to be a drain reason: short, and it says what to do.
struct HealthFacts {
    const node::Accelerators& accelerators;
    Result<std::vector<slurm::Gres>> configured;       // what Slurm was told that the node has
    bool may_drain = false;                            // slurmd is asking
    std::map<Stack, Result<DriverLibrary>> libraries;  // the system's, of each vendor here that has one
};

// The GRES that a vendor's devices are declared as.
std::string gres_of(const node::Inventory& inventory, const std::vector<slurm::Gres>& configured);
long working_devices(const node::Inventory& inventory);

}  // namespace torch_env::devices
