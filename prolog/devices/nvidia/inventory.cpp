// NVIDIA's driver and GPUs, from /proc/driver/nvidia and /dev.
#include <algorithm>

#include "core/files.hpp"
#include "devices/nvidia/nvidia.hpp"
#include "node/inventory.hpp"
#include "node/kernel_files.hpp"
#include "node/pci.hpp"

namespace torch_env::devices {
namespace {

// The open and the proprietary module word the line differently; in both, it is the first dotted number.
std::string driver_version(const node::Source& source) {
    const std::string line =
        node::read_fields(source.path("/proc/driver/nvidia/version"), ':')["nvrm version"];
    for (const std::string& word : split(line, ' ')) {
        if (contains(word, ".") && word.find_first_not_of("0123456789.") == std::string::npos) {
            return word;
        }
    }
    return node::read_value(source.path("/sys/module/nvidia/version"));
}

// libcuda runs this setuid helper to load the driver and to make missing device files.
bool has_helper(const node::Source& source) {
    return is_executable_file(source.path("/usr/bin/nvidia-modprobe"));
}

bool loads_on_demand(const node::Source& source) {
    if (!has_helper(source)) {
        return false;
    }
    const std::string release = node::read_value(source.path("/proc/sys/kernel/osrelease"));
    const auto modules = read_file(source.path(fmt::format("/lib/modules/{}/modules.dep", release)));
    if (!modules) {
        return true;
    }
    // Distributions rename the module: nvidia-current.ko, nvidia-open.ko. These others come with the kernel.
    return std::ranges::any_of(split_lines(*modules), [](const std::string& line) {
        const std::string name = file_name(line.substr(0, line.find(':')));
        return name.starts_with("nvidia") && !name.starts_with("nvidiafb") && !contains(name, "backlight");
    });
}

void give_number(const node::Source& source, int minor, node::Accelerator& gpu) {
    gpu.number = minor;
    gpu.file = probe_nvidia_file(source, fmt::format("/dev/nvidia{}", minor));
}

// In the order of their addresses, which is CUDA's among GPUs of one model.
bool read_driver_entries(const node::Source& source, node::Inventory& inventory) {
    const std::string folder = source.path("/proc/driver/nvidia/gpus/");
    const Strings names = names_in(folder);
    for (const std::string& name : names) {
        node::Fields fields = node::read_fields(fmt::format("{}{}/information", folder, name), ':');
        if (fields["gpu excluded"] == "Yes" || fields["blacklisted"] == "Yes") {
            continue;
        }
        node::Accelerator gpu = node::device_at(inventory, node::normal_address(name));
        gpu.model = fields["model"] == "Unknown" ? "" : fields["model"];
        gpu.uuid = contains(fields["gpu uuid"], "?") ? "" : fields["gpu uuid"];
        if (const auto minor = parse_integer(fields["device minor"])) {
            give_number(source, static_cast<int>(*minor), gpu);
            const std::string slices = fmt::format("/proc/driver/nvidia/capabilities/gpu{}/mig", *minor);
            inventory.partitioned = inventory.partitioned || !names_in(source.path(slices)).empty();
        }
        inventory.devices.push_back(std::move(gpu));
    }
    return !names.empty();
}

node::Driver::State state_without_version(const node::Source& source, const node::Inventory& inventory,
                                          bool has_device_files) {
    if (inventory.on_bus.empty() && !has_device_files) {
        return node::state_without_trace(source);
    }
    if (loads_on_demand(source)) {
        return node::Driver::State::unknown;
    }
    if (!has_device_files) {
        return node::state_without_trace(source);
    }
    // Device files outlive a driver, but they are also all that some containers show of one.
    return node::kernel_lacks_module(source, "nvidia") ? node::Driver::State::absent
                                                       : node::Driver::State::unknown;
}

}  // namespace

node::DeviceFile probe_nvidia_file(const node::Source& source, const std::string& path) {
    node::DeviceFile file = node::probe_device_file(source, path);
    if (file.access == node::Access::missing && has_helper(source)) {
        file.access = node::Access::unknown;
    }
    return file;
}

void read_nvidia(const node::Source& source, node::Inventory& inventory) {
    node::Driver& driver = inventory.driver;
    driver.version = driver_version(source);
    const bool listed = read_driver_entries(source, inventory);
    const std::vector<int> minors =
        listed ? std::vector<int>{} : node::numbered_names(source.path("/dev"), "nvidia");
    driver.state = listed || !driver.version.empty()
                       ? node::Driver::State::loaded
                       : state_without_version(source, inventory, !minors.empty());
    if (driver.state == node::Driver::State::absent) {
        return;
    }
    driver.control_files = {probe_nvidia_file(source, "/dev/nvidiactl")};

    if (listed || (minors.empty() && is_directory(source.path("/proc/driver/nvidia/gpus")))) {
        node::find_lost(inventory);
    } else if (minors.empty()) {
        inventory.devices = node::in_bus_order(inventory);
    }
    // A minor number need not follow the bus, so without the driver's word it names no address.
    for (const int minor : minors) {
        give_number(source, minor, inventory.devices.emplace_back(node::device_without_address(inventory)));
    }
}

}  // namespace torch_env::devices
