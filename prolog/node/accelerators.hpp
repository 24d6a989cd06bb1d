// A node's accelerators: each PCI device joined to its driver's entry and its device file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/platform.hpp"
#include "node/device_file.hpp"
#include "node/topology.hpp"

namespace torch_env::node {

struct VendorDeclaration;

struct Accelerator {
    std::string address;  // empty where the driver does not tell this user
    int device_id = 0;
    CpuSet cpus;                // empty: not known
    std::optional<int> number;  // N of /dev/nvidiaN, /dev/davinciN or /dev/dri/renderDN
    DeviceFile file;
    std::string model;
    std::string uuid;
    std::string architecture;     // gfx90a; not every driver publishes it
    std::optional<int> kfd_node;  // its number in the topology of AMD's driver

    // The address, else the device file.
    const std::string& name() const { return address.empty() ? file.path : address; }
};

using Devices = std::vector<Accelerator>;

struct Driver {
    enum class State { loaded, absent, unknown };

    State state = State::unknown;
    std::string version;
    std::vector<DeviceFile> control_files;  // every process that uses a device must open these
    std::string firmware;
    std::string library_path;     // the folders of its libraries, where they are not the system's
    std::string library_version;  // of the system's copy; see devices::learn_drivers
};

// All that a node has for one stack.
struct Inventory {
    Stack stack = Stack::cpu;
    Driver driver;
    std::vector<PciDevice> on_bus;
    Devices devices;           // in the order in which the vendor's runtime counts them
    Strings lost;              // on the bus, but the loaded driver does not offer them
    bool partitioned = false;  // Slurm counts slices, not devices
    // Whether the vendor's runtime saw the same devices and driver, if it was asked. For stored facts.
    std::optional<bool> runtime_agrees;

    bool empty() const { return on_bus.empty() && devices.empty(); }
    // Whether it has more than cards that could be the console.
    bool computes() const;
    const VendorDeclaration& vendor() const;
};

// An empty one for each vendor.
std::vector<Inventory> empty_inventories();

struct Accelerators {
    std::vector<Inventory> inventories = empty_inventories();
    std::vector<PciDevice> unknown;  // accelerators of other makers
    std::string unusual_platform;    // "WSL", "Jetson": the GPU is reached in a way that we do not model
    bool complete = false;           // we saw enough of the node for an absence to mean something

    // Empty for Stack::cpu.
    const Inventory& of(Stack stack) const;
    std::vector<const Inventory*> present() const;
};

// Reads a few small files and opens no device. Access is tested as the calling process.
Accelerators find_accelerators(const Topology& topology, const Source& source);

}  // namespace torch_env::node
