// AMD's driver and GPUs, from the KFD topology in /sys and from /dev.
#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/files.hpp"
#include "node/architecture.hpp"
#include "node/kernel_files.hpp"
#include "node/pci.hpp"
#include "node/vendors.hpp"

namespace torch_env::node {
namespace {

// Unsigned, since a unique_id fills all 64 bits.
unsigned long long number(Fields& properties, const std::string& name) {
    return std::strtoull(properties[name].c_str(), nullptr, 10);
}

Accelerator read_gpu(const Source& source, const Inventory& inventory, Fields& properties) {
    const auto domain = static_cast<unsigned>(number(properties, "domain"));
    const auto location = static_cast<unsigned>(number(properties, "location_id"));
    const auto at_function = [&](unsigned function) {
        return device_at(inventory, pci_address(domain, location >> 8U, (location >> 3U) & 31U, function));
    };
    Accelerator gpu = at_function(location & 7U);
    // The partitions of one GPU are told apart by function numbers that the bus does not have.
    if (gpu.cpus.empty() && !at_function(0).cpus.empty()) {
        gpu = at_function(0);
    }

    if (const auto target = static_cast<unsigned>(number(properties, "gfx_target_version")); target != 0) {
        gpu.architecture = gfx_name(target / 10000, target / 100 % 100, target % 100);
    }
    if (const auto id = number(properties, "unique_id"); id != 0) {
        std::array<char, 24> text{};
        std::snprintf(text.data(), text.size(), "GPU-%016llx", id);
        gpu.uuid = text.data();
    }
    if (const auto minor = number(properties, "drm_render_minor"); minor != 0) {
        gpu.number = static_cast<int>(minor);
        gpu.file = probe_device_file(source, fmt::format("/dev/dri/renderD{}", minor));
    }
    return gpu;
}

std::string nodes_folder(const Source& source) {
    const std::string folder = source.path("/sys/devices/virtual/kfd/kfd/topology/nodes/");
    return is_directory(folder) ? folder : source.path("/sys/class/kfd/kfd/topology/nodes/");
}

}  // namespace

void read_amd(const Source& source, Inventory& inventory) {
    Driver& driver = inventory.driver;
    const std::string folder = nodes_folder(source);
    const std::vector<int> nodes = numbered_names(folder, "");
    const DeviceFile kfd = probe_device_file(source, "/dev/kfd");
    if (nodes.empty()) {
        const bool has_kfd = kfd.access != Access::missing && kfd.access != Access::unknown;
        driver.state = has_kfd ? Driver::State::unknown : state_without_trace(source);
        if (driver.state == Driver::State::unknown) {
            driver.control_files = {kfd};
            assume_bus_order(inventory);
        }
        return;
    }
    driver.state = Driver::State::loaded;
    driver.version = read_value(source.path("/sys/module/amdgpu/version"));
    driver.control_files = {kfd};

    bool all_readable = true;
    for (const int node : nodes) {
        const std::string path = fmt::format("{}{}/properties", folder, node);
        Fields properties = read_fields(path, ' ');
        if (number(properties, "simd_count") > 0 || number(properties, "drm_render_minor") > 0) {
            inventory.devices.push_back(read_gpu(source, inventory, properties));
        } else if (const auto text = read_file(path); !text && text.error().kind == ErrorKind::denied) {
            // KFD tells nothing of a GPU that the device cgroup withholds.
            inventory.devices.push_back({.file = {fmt::format("KFD node {}", node), Access::confined}});
            all_readable = false;
        }
    }
    if (all_readable) {
        find_lost(inventory);
    }
}

}  // namespace torch_env::node
