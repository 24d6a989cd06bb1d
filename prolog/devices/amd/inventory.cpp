// AMD's driver and GPUs, from the KFD topology in /sys and from /dev.
#include <cstdlib>

#include "core/files.hpp"
#include "devices/amd/amd.hpp"
#include "node/inventory.hpp"
#include "node/kernel_files.hpp"
#include "node/pci.hpp"

namespace torch_env::devices {
namespace {

// Unsigned, since a unique_id fills all 64 bits.
unsigned long long number(node::Fields& properties, const std::string& name) {
    return std::strtoull(properties[name].c_str(), nullptr, 10);
}

node::Accelerator read_gpu(const node::Source& source, const node::Inventory& inventory,
                           node::Fields& properties) {
    const auto domain = static_cast<unsigned>(number(properties, "domain"));
    const auto location = static_cast<unsigned>(number(properties, "location_id"));
    const auto at_function = [&](unsigned function) {
        return node::device_at(inventory,
                               node::pci_address(domain, location >> 8U, (location >> 3U) & 31U, function));
    };
    node::Accelerator gpu = at_function(location & 7U);
    // The partitions of one GPU are told apart by function numbers that the bus does not have.
    if (gpu.cpus.empty() && !at_function(0).cpus.empty()) {
        gpu = at_function(0);
    }

    if (const auto target = static_cast<unsigned>(number(properties, "gfx_target_version")); target != 0) {
        gpu.architecture = gfx_name(target / 10000, target / 100 % 100, target % 100);
    }
    if (const auto id = number(properties, "unique_id"); id != 0) {
        gpu.uuid = fmt::format("GPU-{:016x}", id);
    }
    if (const auto minor = number(properties, "drm_render_minor"); minor != 0) {
        gpu.number = static_cast<int>(minor);
        gpu.file = node::probe_device_file(source, fmt::format("/dev/dri/renderD{}", minor));
    }
    return gpu;
}

std::string nodes_folder(const node::Source& source) {
    const std::string folder = source.path("/sys/devices/virtual/kfd/kfd/topology/nodes/");
    return is_directory(folder) ? folder : source.path("/sys/class/kfd/kfd/topology/nodes/");
}

}  // namespace

void read_amd(const node::Source& source, node::Inventory& inventory) {
    node::Driver& driver = inventory.driver;
    const std::string folder = nodes_folder(source);
    const std::vector<int> nodes = node::numbered_names(folder, "");
    const node::DeviceFile kfd = node::probe_device_file(source, "/dev/kfd");
    if (nodes.empty()) {
        const bool has_kfd = kfd.access != node::Access::missing && kfd.access != node::Access::unknown;
        driver.state = has_kfd ? node::Driver::State::unknown : node::state_without_trace(source);
        if (driver.state == node::Driver::State::unknown) {
            driver.control_files = {kfd};
            inventory.devices = node::in_bus_order(inventory);
        }
        return;
    }
    driver.state = node::Driver::State::loaded;
    driver.version = node::read_value(source.path("/sys/module/amdgpu/version"));
    driver.control_files = {kfd};

    bool all_readable = true;
    for (const int node : nodes) {
        const std::string path = fmt::format("{}{}/properties", folder, node);
        node::Fields properties = node::read_fields(path, ' ');
        if (number(properties, "simd_count") > 0 || number(properties, "drm_render_minor") > 0) {
            inventory.devices.emplace_back(read_gpu(source, inventory, properties)).kfd_node = node;
        } else if (const auto text = read_file(path); !text && text.error().kind == ErrorKind::denied) {
            // KFD tells nothing of a GPU that the device cgroup withholds.
            inventory.devices.push_back(
                {.file = {fmt::format("KFD node {}", node), node::Access::confined}, .kfd_node = node});
            all_readable = false;
        }
    }
    if (all_readable) {
        node::find_lost(inventory);
    }
}

}  // namespace torch_env::devices
