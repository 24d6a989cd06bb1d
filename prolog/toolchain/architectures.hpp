// TORCH_CUDA_ARCH_LIST for a set of GPUs.
#pragma once

#include <string>
#include <vector>

#include "core/text.hpp"

namespace torch_env::toolchain {

struct ArchitectureList {
    std::string value;  // "8.0;9.0+PTX"
    Strings left_out;   // GPUs older than any that can be compiled for
};

// `gpus` are named like sm_80. `levels` are those that can be compiled for, ascending; empty if any can.
// A GPU that is not among them gets the nearest older level, with PTX for its driver to compile.
ArchitectureList architecture_list(const Strings& gpus, const std::vector<int>& levels);

// Those of `levels` that the extension builder of the torch in `folder` has heard of.
std::vector<int> known_to_torch(std::vector<int> levels, const std::string& folder);

}  // namespace torch_env::toolchain
