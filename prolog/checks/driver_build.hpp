// A torch build against the driver's age and the GPU's architecture.
#pragma once

#include "checks/driver.hpp"

namespace torch_env::checks {

Findings check_build(const DriverFacts& facts);

}  // namespace torch_env::checks
