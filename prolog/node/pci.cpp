#include "node/pci.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "node/kernel_files.hpp"

namespace torch_env::node {
namespace {

constexpr int nvidia = 0x10de;
constexpr int amd = 0x1002;
constexpr int huawei = 0x19e5;
constexpr int intel = 0x8086;
constexpr int amd_es1000 = 0x515e;  // an old servers' video chip

constexpr int vga_controller = 0x0300;
constexpr int controller_3d = 0x0302;
constexpr int other_display = 0x0380;
constexpr int co_processor = 0x0b40;
constexpr int processing_accelerators = 0x12;

// The class does not settle it: Kunpeng CPUs have a compression engine of the NPUs' vendor and class.
bool is_ascend(const PciDevice& device) {
    const bool rebranded =
        device.vendor_id == 0x203f || device.vendor_id == 0x20c6 || device.vendor_id == 0x20e9;
    return (device.vendor_id == huawei || rebranded) && device.device_id >> 12 == 0xd &&
           device.class_id >> 8 == processing_accelerators;
}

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

PciKind classify(const PciDevice& device) {
    const bool computes = device.class_id == controller_3d || device.class_id == other_display ||
                          device.class_id >> 8 == processing_accelerators;
    const bool gpu = computes || device.class_id == vga_controller;
    if (device.vendor_id == nvidia) {
        return gpu ? PciKind::nvidia : PciKind::other;
    }
    if (device.vendor_id == amd) {
        return gpu && device.device_id != amd_es1000 ? PciKind::amd : PciKind::other;
    }
    if (is_ascend(device)) {
        return PciKind::ascend;
    }
    // Intel's co-processors are QuickAssist, which comes with many chipsets.
    const bool offloads = device.class_id == co_processor && device.vendor_id != intel;
    const bool graphics_card = device.class_id == vga_controller && !is_console(device);
    return (computes || offloads || graphics_card) && device.vendor_id != huawei
               ? PciKind::unknown_accelerator
               : PciKind::other;
}

std::string pci_address(unsigned domain, unsigned bus, unsigned device, unsigned function) {
    std::array<char, 40> text{};
    std::snprintf(text.data(), text.size(), "%04x:%02x:%02x.%x", domain, bus, device, function);
    return text.data();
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
    std::array<char, 20> text{};
    std::snprintf(text.data(), text.size(), "%04x:%04x", static_cast<unsigned>(device.vendor_id),
                  static_cast<unsigned>(device.device_id));
    return text.data();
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
