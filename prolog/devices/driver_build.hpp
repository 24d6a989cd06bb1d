// A torch build against the driver's age and the GPU's architecture.
#pragma once

#include "devices/driver.hpp"

namespace torch_env::devices {

Findings check_build(const DriverFacts& facts);

}  // namespace torch_env::devices
