// What the files of this folder share. The vendor is declared in amd.cpp.
#pragma once

#include "devices/architecture.hpp"

namespace torch_env::devices {

void read_amd(const node::Source& source, node::Inventory& inventory);

std::string gfx_name(unsigned major, unsigned minor, unsigned step);
// gfx1030 for HSA_OVERRIDE_GFX_VERSION=10.3.0; empty if it is not of that form.
std::string overridden_gfx(const std::string& version);

Support amd_support(const std::string& gpu, const std::string& target);

// What the Inspections of this folder judge. The architectures are those that the GPUs pose as.
struct AmdFacts : DriverFacts {
    bool may_pose = false;  // the program itself may make them pose as others
};

}  // namespace torch_env::devices
