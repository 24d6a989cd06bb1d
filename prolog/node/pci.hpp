// PCI addresses, and which devices are accelerators.
#pragma once

#include <string>
#include <vector>

#include "node/topology.hpp"

namespace torch_env::node {

inline constexpr int vga_controller = 0x0300;

// By its class alone: it draws or computes.
bool has_gpu_class(const PciDevice& device);
bool has_processor_class(const PciDevice& device);

// Not a BMC's video chip, an NVSwitch or a compression engine.
bool is_accelerator(const PciDevice& device);
// Of a maker that has no Vendor.
bool is_unknown_accelerator(const PciDevice& device);

std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function);
// In our spelling, from any tool's: 00000000:3B:00.0, 3b:00.0. Empty if it is no address.
std::string normal_address(const std::string& text);
// "10de:20b0"
std::string pci_id(const PciDevice& device);

// Every device under a sysroot's /sys/bus/pci. Unlike hwloc, this accepts a tree with few of the files.
std::vector<PciDevice> read_saved_bus(const Source& source, const Topology& topology);

}  // namespace torch_env::node
