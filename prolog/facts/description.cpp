#include "facts/description.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/printable.hpp"
#include "core/table.hpp"
#include "node/pci.hpp"
#include "node/vendor.hpp"

namespace torch_env::facts {
namespace {

using node::Accelerator;
using node::Inventory;

std::size_t count_distinct(const node::Topology& topology, int node::Core::*place) {
    std::set<int> places;
    for (const node::Core& core : topology.cores) {
        places.insert(core.*place);
    }
    return places.size();
}

std::string state_of(const node::Driver& driver) {
    using State = node::Driver::State;
    return driver.state == State::loaded   ? "loaded"
           : driver.state == State::absent ? "absent"
                                           : "not checked";
}

// What the bus has, where the driver offers nothing or does not tell us which device is which.
std::vector<node::PciDevice> unmatched(const Inventory& inventory) {
    std::vector<node::PciDevice> devices = inventory.on_bus;
    std::erase_if(devices, [&](const node::PciDevice& pci) {
        return std::ranges::count(inventory.devices, pci.address, &Accelerator::address) > 0;
    });
    return devices;
}

std::string pci_id_of(const Inventory& inventory, const Accelerator& device) {
    const auto pci = std::ranges::find(inventory.on_bus, device.address, &node::PciDevice::address);
    return pci == inventory.on_bus.end() ? "" : node::pci_id(*pci);
}

std::string near(const node::CpuSet& cpus) {
    return cpus.empty() ? "" : "CPUs " + node::cpu_list(cpus);
}

std::string inventory_text(const Inventory& inventory) {
    const node::VendorDeclaration& vendor = inventory.vendor();
    const std::string_view library = vendor.driver_library.substr(0, vendor.driver_library.find('.'));
    const node::Driver& driver = inventory.driver;
    std::string text = fmt::format("\n{}s: driver {}{}{}{}\n", vendor.noun,
                                   driver.version.empty() ? state_of(driver) : printable(driver.version),
                                   driver.firmware.empty() ? "" : ", firmware " + printable(driver.firmware),
                                   driver.library_version.empty()
                                       ? ""
                                       : fmt::format(", {} {}", library, printable(driver.library_version)),
                                   inventory.partitioned ? fmt::format(", {} in use", vendor.slices) : "");
    std::vector<Strings> rows;
    for (const Accelerator& device : inventory.devices) {
        rows.push_back({device.address, pci_id_of(inventory, device), printable(device.model),
                        device.architecture, near(device.cpus), device.file.path,
                        device.file.path.empty() ? "" : std::string(node::access_name(device.file.access))});
    }
    for (const node::PciDevice& pci : unmatched(inventory)) {
        rows.push_back({pci.address, node::pci_id(pci), "", "", near(pci.cpus), "",
                        contains(inventory.lost, pci.address) ? "not offered by the driver" : ""});
    }
    for (const node::DeviceFile& file : driver.control_files) {
        if (!file.may_open()) {
            rows.push_back({"", "", "", "", "", file.path, std::string(node::access_name(file.access))});
        }
    }
    return text + format_table(rows, "  ");
}

Json or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json bus_json(const std::string& vendor, const node::PciDevice& pci) {
    return {{"vendor", vendor},
            {"address", pci.address},
            {"pci_id", node::pci_id(pci)},
            {"cpus", node::cpu_list(pci.cpus)}};
}

}  // namespace

std::string node_text(const std::string& name, const node::Topology& topology,
                      const node::Accelerators& accelerators) {
    std::string text = fmt::format("{}: packages {}, NUMA nodes {}, cores {}, CPUs {}\n", printable(name),
                                   count_distinct(topology, &node::Core::package),
                                   count_distinct(topology, &node::Core::numa), topology.cores.size(),
                                   topology.cpus().size());
    for (const Inventory* inventory : accelerators.present()) {
        text += inventory_text(*inventory);
    }
    std::vector<Strings> others;
    for (const node::PciDevice& pci : accelerators.unknown) {
        others.push_back({pci.address, node::pci_id(pci), near(pci.cpus)});
    }
    if (!others.empty()) {
        text += "\nAccelerators that torch-env does not know:\n" + format_table(others, "  ");
    } else if (!accelerators.unusual_platform.empty()) {
        text +=
            fmt::format("{} reaches its GPU in a way that is not checked.\n", accelerators.unusual_platform);
    } else if (accelerators.present().empty()) {
        text += accelerators.complete ? "No accelerator.\n" : "No PCI bus is in sight.\n";
    }
    return text;
}

Json node_json(const std::string& name, const node::Topology& topology,
               const node::Accelerators& accelerators) {
    Json devices = Json::array();
    Json without_driver = Json::array();
    Json drivers = Json::object();
    for (const Inventory* inventory : accelerators.present()) {
        const std::string vendor(inventory->vendor().name);
        const node::Driver& driver = inventory->driver;
        drivers[vendor] = {{"state", state_of(driver)},
                           {"version", or_null(driver.version)},
                           {"firmware", or_null(driver.firmware)},
                           {"library", or_null(driver.library_version)}};
        for (const Accelerator& device : inventory->devices) {
            devices.push_back({{"vendor", vendor},
                               {"address", or_null(device.address)},
                               {"pci_id", or_null(pci_id_of(*inventory, device))},
                               {"cpus", or_null(node::cpu_list(device.cpus))},
                               {"model", or_null(device.model)},
                               {"uuid", or_null(device.uuid)},
                               {"architecture", or_null(device.architecture)},
                               {"file", or_null(device.file.path)},
                               {"access", node::access_name(device.file.access)}});
        }
        for (const node::PciDevice& pci : unmatched(*inventory)) {
            without_driver.push_back(bus_json(vendor, pci));
        }
    }
    for (const node::PciDevice& pci : accelerators.unknown) {
        without_driver.push_back(bus_json("unknown", pci));
    }
    return {{"schema", 1},
            {"node", name},
            {"packages", count_distinct(topology, &node::Core::package)},
            {"numa_nodes", count_distinct(topology, &node::Core::numa)},
            {"cores", topology.cores.size()},
            {"cpus", node::cpu_list(topology.cpus())},
            {"drivers", drivers},
            {"accelerators", devices},
            {"only_on_bus", without_driver}};
}

}  // namespace torch_env::facts
