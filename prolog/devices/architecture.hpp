// Whether a build of torch has code for a GPU. The vendor says which targets run on which.
#pragma once

#include "devices/driver.hpp"

namespace torch_env::devices {

enum class Support {
    none,
    by_ptx,  // the driver compiles it on first use
    native,
    unknown,
};

// For one GPU and one target, each named as by torch.cuda.get_arch_list(): sm_89, gfx90a.
using SupportRule = Support (*)(const std::string& gpu, const std::string& target);

Support support_for(SupportRule rule, const std::string& gpu, const Strings& build);
std::size_t count_gpus(SupportRule rule, const node::Devices& gpus, const Strings& build, Support support);

// What can be done about a build that does not run here, given another that would.
std::vector<Fix> build_fixes(const DriverFacts& facts, const std::optional<Fix>& other_build);

// The finding comes without fixes.
Findings check_architecture(SupportRule rule, const DriverFacts& facts);

}  // namespace torch_env::devices
