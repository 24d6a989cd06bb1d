#include "node/accelerators.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "node/inventory.hpp"
#include "node/pci.hpp"
#include "node/vendor.hpp"

namespace torch_env::node {
namespace {

std::string unusual_platform(const Source& source) {
    if (exists(source.path("/dev/dxg"))) {
        return "WSL";
    }
    for (const char* trace : {"/dev/nvgpu", "/dev/nvhost-gpu", "/etc/nv_tegra_release"}) {
        if (exists(source.path(trace))) {
            return "Jetson";
        }
    }
    return "";
}

// Beside another maker's working accelerators, a display card with no compute driver is the console.
void forget_consoles(std::vector<Inventory>& inventories) {
    const bool has_accelerators = std::ranges::any_of(
        inventories, [](const Inventory& other) { return other.computes() && !other.devices.empty(); });
    for (Inventory& inventory : inventories) {
        if (has_accelerators && inventory.driver.state == Driver::State::absent && !inventory.computes()) {
            inventory.on_bus.clear();
        }
    }
}

}  // namespace

Accelerator device_at(const Inventory& inventory, const std::string& address) {
    Accelerator device{.address = address};
    const auto pci = std::ranges::find(inventory.on_bus, address, &PciDevice::address);
    if (pci != inventory.on_bus.end()) {
        device.device_id = pci->device_id;
        device.cpus = pci->cpus;
    }
    return device;
}

Accelerator device_without_address(const Inventory& inventory) {
    const auto& bus = inventory.on_bus;
    const auto all_share = [&bus](auto member) {
        return !bus.empty() && std::ranges::all_of(bus, [&](const PciDevice& pci) {
            return pci.*member == bus.front().*member;
        });
    };
    return {.address = bus.size() == 1 ? bus.front().address : "",
            .device_id = all_share(&PciDevice::device_id) ? bus.front().device_id : 0,
            .cpus = all_share(&PciDevice::cpus) ? bus.front().cpus : CpuSet{}};
}

void find_lost(Inventory& inventory) {
    for (const PciDevice& pci : inventory.on_bus) {
        if (std::ranges::count(inventory.devices, pci.address, &Accelerator::address) == 0) {
            inventory.lost.push_back(pci.address);
        }
    }
}

Driver::State state_without_trace(const Source& source) {
    return is_directory(source.path("/dev")) || is_directory(source.path("/proc")) ? Driver::State::absent
                                                                                   : Driver::State::unknown;
}

Devices in_bus_order(const Inventory& inventory) {
    Devices devices;
    for (const PciDevice& pci : inventory.on_bus) {
        devices.push_back(device_at(inventory, pci.address));
    }
    return devices;
}

bool Inventory::computes() const {
    return std::ranges::any_of(on_bus, [](const PciDevice& pci) { return pci.class_id != vga_controller; });
}

const VendorDeclaration& Inventory::vendor() const {
    return vendor_of(stack);
}

std::vector<Inventory> empty_inventories() {
    std::vector<Inventory> inventories;
    for (const Vendor* vendor : all_vendors()) {
        inventories.push_back({vendor->stack});
    }
    return inventories;
}

const Inventory& Accelerators::of(Stack stack) const {
    static const Inventory none;
    const auto inventory = std::ranges::find(inventories, stack, &Inventory::stack);
    return inventory == inventories.end() ? none : *inventory;
}

std::vector<const Inventory*> Accelerators::present() const {
    std::vector<const Inventory*> found;
    for (const Inventory& inventory : inventories) {
        if (!inventory.empty()) {
            found.push_back(&inventory);
        }
    }
    return found;
}

Accelerators find_accelerators(const Topology& topology, const Source& source) {
    Accelerators found;
    for (Inventory& inventory : found.inventories) {
        std::ranges::copy_if(topology.devices, std::back_inserter(inventory.on_bus),
                             inventory.vendor().is_accelerator);
        if (source.has_files()) {
            inventory.vendor().read_inventory(source, inventory);
        } else {
            inventory.devices = in_bus_order(inventory);
        }
    }
    forget_consoles(found.inventories);
    std::ranges::copy_if(topology.devices, std::back_inserter(found.unknown), is_unknown_accelerator);
    found.unusual_platform = source.has_files() ? unusual_platform(source) : "";
    found.complete = topology.shows_pci || (source.has_files() && is_directory(source.path("/dev")));
    return found;
}

}  // namespace torch_env::node
