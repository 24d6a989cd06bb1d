// The checks of the group dist.
#pragma once

#include "core/finding.hpp"

namespace torch_env::checks {

Finding port_in_use(long port, bool for_launcher);

}  // namespace torch_env::checks
