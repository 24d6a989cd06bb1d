// The checks of the group dist.
#pragma once

#include "core/finding.hpp"

namespace torch_env::devices {

Finding port_in_use(long port, bool for_launcher);

Finding master_elsewhere(const std::string& first_node, const std::string& node_of_rank_0);

}  // namespace torch_env::devices
