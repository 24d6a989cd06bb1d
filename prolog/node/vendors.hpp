// The readers of each vendor's driver files, and what they share.
#pragma once

#include "node/accelerators.hpp"

namespace torch_env::node {

// Each completes an inventory that has only its `on_bus` filled in.
void read_nvidia(const Source& source, Inventory& inventory);
void read_amd(const Source& source, Inventory& inventory);
void read_ascend(const Source& source, Inventory& inventory);

// The device at an address, with what the bus says of it.
Accelerator device_at(const Inventory& inventory, const std::string& address);

// Notes as lost each device on the bus that is not among the driver's.
void find_lost(Inventory& inventory);

// For a driver that shows no trace of itself: absent, unless we cannot see where the traces would be.
Driver::State state_without_trace(const Source& source);

// With nothing from the driver, the bus is all that there is to go by.
void assume_bus_order(Inventory& inventory);

// For device files that the driver does not tie to an address, whatever holds for the whole bus.
Accelerator device_without_address(const Inventory& inventory);

}  // namespace torch_env::node
