// The makers of accelerators. Each is declared once, in its folder of devices/, and enters itself in the
// list.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "node/visibility.hpp"
#include "wire/deadline.hpp"

namespace torch_env {
class Lua;
namespace devices {
struct TaskHooks;
}
}  // namespace torch_env

namespace torch_env::node {

// What does not apply is left out.
struct VendorDeclaration {
    Stack stack = Stack::cpu;
    std::string_view name;              // in JSON: nvidia
    std::string_view noun;              // NVIDIA GPU
    std::string_view slices;            // its word for the parts of a device: MIG
    std::string_view gres = "gpu";      // though a site may declare any accelerator as `gpu`
    bool has_slurm_plugin = true;       // Slurm tells a task which devices are its own, and sets the filter
    std::string_view variables;         // all that choose devices, with spaces between
    std::string_view container_switch;  // Apptainer's, without the dashes
    std::string_view driver_file;       // there whenever the kernel's driver is loaded
    std::string_view driver_library;    // comes with the driver, and no wheel brings it
    std::string_view log_command;       // shows what is wrong with the driver

    int pci_id = 0;
    bool (*is_accelerator)(const PciDevice&) = nullptr;
    // Completes an inventory that has only its `on_bus` filled in.
    void (*read_inventory)(const Source&, Inventory&) = nullptr;

    // The variables that its runtime reads, in order.
    Strings (*filters)(const Environment&) = nullptr;
    // What one of them, if it is not empty, makes of a list.
    Selection (*select)(const std::string& value, const Devices&) = nullptr;
    // Whether the runtime counts these devices in the inventory's order.
    bool (*keeps_order)(const Devices&, const Environment&) = [](const Devices&, const Environment&) {
        return true;
    };

    // Where the driver does not publish architectures: from a table, and then from a tool for those left.
    Result<void> (*look_up_architectures)(Lua&, Devices&) = [](Lua&, Devices&) { return Result<void>(); };
    Result<void> (*ask_architectures)(Devices&, const Environment&, Deadline) =
        [](Devices&, const Environment&, Deadline) { return Result<void>(); };
    // That runs a release of its toolkit; empty if it is not known.
    std::string (*oldest_driver)(Lua&, const Version&) = [](Lua&, const Version&) { return std::string(); };

    const devices::TaskHooks* hooks = nullptr;  // the rest, which takes types of a later layer
};

// Lives at namespace scope.
struct Vendor : VendorDeclaration {
    explicit Vendor(const VendorDeclaration& declaration) noexcept;
    Vendor(const Vendor&) = delete;
    Vendor& operator=(const Vendor&) = delete;

    const Vendor* const earlier;  // in the list
};

// By stack.
const std::vector<const Vendor*>& all_vendors();
// For Stack::cpu, everything is left out.
const VendorDeclaration& vendor_of(Stack stack);

}  // namespace torch_env::node
