// A node's accelerators: each PCI device joined to its driver's entry and its device file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/platform.hpp"
#include "node/device_file.hpp"
#include "node/topology.hpp"

namespace torch_env::node {

struct Accelerator {
    std::string address;  // empty where the driver does not tell this user
    int device_id = 0;
    CpuSet cpus;                // empty: not known
    std::optional<int> number;  // N of /dev/nvidiaN, /dev/davinciN or /dev/dri/renderDN
    DeviceFile file;
    std::string model;
    std::string uuid;
    std::string architecture;  // gfx90a; NVIDIA's driver does not publish one

    // The address, else the device file.
    const std::string& name() const { return address.empty() ? file.path : address; }
};

struct Driver {
    enum class State { loaded, absent, unknown };

    State state = State::unknown;
    std::string version;
    std::vector<DeviceFile> control_files;     // every process that uses a device must open these
    std::optional<DeviceFile> unified_memory;  // NVIDIA

    // Ascend
    std::string folder;         // /usr/local/Ascend/driver
    std::string inner_version;  // V100R001C19SPC001B124
    std::string firmware;
    std::string accepted_firmware;  // "[7.0.0,7.5.99]"
    std::string accepted_toolkits;  // "[V100R001C19],[V100R001C20]"
};

// All that a node has for one stack.
struct Inventory {
    Stack stack = Stack::cpu;
    Driver driver;
    std::vector<PciDevice> on_bus;
    std::vector<Accelerator> devices;  // in the order in which the vendor's runtime counts them
    Strings lost;                      // on the bus, but the loaded driver does not offer them
    bool partitioned = false;          // MIG: Slurm counts slices, not devices

    bool empty() const { return on_bus.empty() && devices.empty(); }
};

struct Accelerators {
    Inventory nvidia;
    Inventory amd;
    Inventory ascend;
    std::vector<PciDevice> unknown;  // accelerators of other makers
    std::string unusual_platform;    // "WSL", "Jetson": the GPU is reached in a way that we do not model
    bool complete = false;           // we saw enough of the node for an absence to mean something

    // Not for Stack::cpu.
    const Inventory& of(Stack stack) const;
    std::vector<const Inventory*> present() const;
};

// Reads a few small files and opens no device. Access is tested as the calling process.
Accelerators find_accelerators(const Topology& topology, const Source& source);

// "NVIDIA GPU", "AMD GPU", "Ascend NPU"
std::string device_noun(Stack stack);

}  // namespace torch_env::node
