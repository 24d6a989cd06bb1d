#include "node/accelerators.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "node/pci.hpp"
#include "node/vendors.hpp"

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

void assume_bus_order(Inventory& inventory) {
    for (const PciDevice& pci : inventory.on_bus) {
        inventory.devices.push_back(device_at(inventory, pci.address));
    }
}

const Inventory& Accelerators::of(Stack stack) const {
    return stack == Stack::rocm ? amd : stack == Stack::cann ? ascend : nvidia;
}

std::vector<const Inventory*> Accelerators::present() const {
    std::vector<const Inventory*> inventories{&nvidia, &amd, &ascend};
    std::erase_if(inventories, [](const Inventory* inventory) { return inventory->empty(); });
    return inventories;
}

Accelerators find_accelerators(const Topology& topology, const Source& source) {
    Accelerators found{.nvidia = {Stack::cuda}, .amd = {Stack::rocm}, .ascend = {Stack::cann}};
    const auto of_kind = [&topology](PciKind kind) {
        std::vector<PciDevice> devices = topology.devices;
        std::erase_if(devices, [kind](const PciDevice& device) { return classify(device) != kind; });
        return devices;
    };
    found.nvidia.on_bus = of_kind(PciKind::nvidia);
    found.amd.on_bus = of_kind(PciKind::amd);
    found.ascend.on_bus = of_kind(PciKind::ascend);
    found.unknown = of_kind(PciKind::unknown_accelerator);
    found.complete = topology.shows_pci || (source.has_files() && is_directory(source.path("/dev")));

    if (!source.has_files()) {
        for (Inventory* inventory : {&found.nvidia, &found.amd, &found.ascend}) {
            assume_bus_order(*inventory);
        }
        return found;
    }
    read_nvidia(source, found.nvidia);
    read_amd(source, found.amd);
    read_ascend(source, found.ascend);
    found.unusual_platform = unusual_platform(source);
    return found;
}

std::string device_noun(Stack stack) {
    return stack == Stack::rocm ? "AMD GPU" : stack == Stack::cann ? "Ascend NPU" : "NVIDIA GPU";
}

}  // namespace torch_env::node
