// PCI addresses, and which devices are accelerators.
#pragma once

#include <string>
#include <vector>

#include "node/topology.hpp"

namespace torch_env::node {

enum class PciKind {
    nvidia,
    amd,
    ascend,
    unknown_accelerator,
    other,  // a BMC's video chip, an NVSwitch, a compression engine
};

PciKind classify(const PciDevice& device);

std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function);
// In our spelling, from any tool's: 00000000:3B:00.0, 3b:00.0. Empty if it is no address.
std::string normal_address(const std::string& text);
// "10de:20b0"
std::string pci_id(const PciDevice& device);

// Every device under a sysroot's /sys/bus/pci. Unlike hwloc, this accepts a tree with few of the files.
std::vector<PciDevice> read_saved_bus(const Source& source, const Topology& topology);

}  // namespace torch_env::node
