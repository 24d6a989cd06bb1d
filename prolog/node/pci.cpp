#include "node/pci.hpp"

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "node/kernel_files.hpp"
#include "node/vendor.hpp"

namespace torch_env::node {
namespace {

constexpr int intel = 0x8086;

constexpr int controller_3d = 0x0302;
constexpr int other_display = 0x0380;
constexpr int co_processor = 0x0b40;

// The video chip of a BMC or a virtual machine, or one built into the CPU.
bool is_console(const PciDevice& device) {
    constexpr std::array makers{0x1a03, 0x102b, 0x18ca, 0x126f, 0x1234, 0x1013,
                                0x15ad, 0x1af4, 0x1b36, 0x1414, 0x1d0f};
    return std::ranges::count(makers, device.vendor_id) > 0 || device.address.starts_with("0000:00:");
}

int read_hexadecimal(const std::string& path) {
    return static_cast<int>(parse_integer(replace_all(to_lower(read_value(path)), "0x", ""), 16).value_or(0));
}

CpuSet saved_locality(const std::string& folder, const Topology& topology) {
    CpuSet cpus = parse_cpu_list(read_value(folder + "/local_cpulist")).value_or(CpuSet{});
    if (cpus.empty()) {
        const auto numa = parse_integer(read_value(folder + "/numa_node"));
        for (const Core& core : topology.cores) {
            if (core.numa == numa) {
                cpus.insert(core.cpus.begin(), core.cpus.end());
            }
        }
    }
    return cpus.empty() ? topology.cpus() : cpus;
}

}  // namespace

bool has_processor_class(const PciDevice& device) {
    return device.class_id >> 8 == 0x12;
}

bool has_gpu_class(const PciDevice& device) {
    return device.class_id == vga_controller || device.class_id == controller_3d ||
           device.class_id == other_display || has_processor_class(device);
}

bool is_accelerator(const PciDevice& device) {
    return is_unknown_accelerator(device) || std::ranges::any_of(all_vendors(), [&](const Vendor* vendor) {
               return vendor->is_accelerator(device);
           });
}

bool is_unknown_accelerator(const PciDevice& device) {
    if (std::ranges::any_of(all_vendors(), [&](const Vendor* vendor) {
            return vendor->pci_id == device.vendor_id || vendor->is_accelerator(device);
        })) {
        return false;
    }
    if (device.class_id == co_processor) {
        return device.vendor_id != intel;  // whose are QuickAssist, which comes with many chipsets
    }
    return device.class_id == vga_controller ? !is_console(device) : has_gpu_class(device);
}

std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function) {
    return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function);
}

std::string normal_address(const std::string& text) {
    std::vector<unsigned> numbers;
    for (const std::string& part : split(replace_all(trim(text), ".", ":"), ':', Empty::keep)) {
        const long number = parse_integer(part, 16).value_or(-1);
        if (number < 0) {
            return "";
        }
        numbers.push_back(static_cast<unsigned>(number));
    }
    if (numbers.size() == 3) {
        numbers.insert(numbers.begin(), 0);
    }
    return numbers.size() == 4 ? pci_address(numbers[0], numbers[1], numbers[2], numbers[3]) : "";
}

std::string pci_id(const PciDevice& device) {
    return fmt::format("{:04x}:{:04x}", static_cast<unsigned>(device.vendor_id),
                       static_cast<unsigned>(device.device_id));
}

std::vector<PciDevice> read_saved_bus(const Source& source, const Topology& topology) {
    std::vector<PciDevice> devices;
    const std::string bus = source.path("/sys/bus/pci/devices/");
    for (const std::string& name : names_in(bus)) {
        const std::string folder = bus + name;
        PciDevice device{.address = normal_address(name), .vendor_id = read_hexadecimal(folder + "/vendor")};
        if (device.address.empty() || device.vendor_id == 0) {
            continue;
        }
        device.device_id = read_hexadecimal(folder + "/device");
        device.class_id = read_hexadecimal(folder + "/class") >> 8;
        device.cpus = saved_locality(folder, topology);
        devices.push_back(std::move(device));
    }
    return devices;
}

}  // namespace torch_env::node
