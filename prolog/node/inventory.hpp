// What the readers of each vendor's driver files share.
#pragma once

#include "node/accelerators.hpp"

namespace torch_env::node {

// The device at an address, with what the bus says of it.
Accelerator device_at(const Inventory& inventory, const std::string& address);

// Notes as lost each device on the bus that is not among the driver's.
void find_lost(Inventory& inventory);

// For a driver that shows no trace of itself: absent, unless we cannot see where the traces would be.
Driver::State state_without_trace(const Source& source);

// With nothing from the driver, the bus is all that there is to go by.
Devices in_bus_order(const Inventory& inventory);

// For device files that the driver does not tie to an address, whatever holds for the whole bus.
Accelerator device_without_address(const Inventory& inventory);

}  // namespace torch_env::node
