// Huawei's Ascend driver and NPUs, from /sys, /dev and the driver's installation.
#include <algorithm>
#include <map>

#include "core/files.hpp"
#include "devices/ascend/ascend.hpp"
#include "node/inventory.hpp"
#include "node/kernel_files.hpp"
#include "node/pci.hpp"

namespace torch_env::devices {
namespace {

using AddressById = std::map<int, std::string>;

// Rows are "c1:00.0  0  0", or from older drivers "c1:00.0 ---> 0". They leave out the PCI domain.
void read_id_table(const std::string& path, const node::Inventory& inventory, AddressById& addresses) {
    for (const std::string& row : split_lines(node::read_value(path))) {
        const Strings words = split(replace_all(replace_all(row, "--->", " "), "\t", " "), ' ');
        const auto id = words.size() > 1 ? parse_integer(words[1]) : std::nullopt;
        const std::string address = id ? node::normal_address(words[0]) : "";
        if (address.empty()) {
            continue;
        }
        const auto matches = [&](const node::PciDevice& pci) {
            return pci.address.ends_with(address.substr(4));
        };
        if (std::ranges::count_if(inventory.on_bus, matches) == 1) {
            addresses.emplace(*id, std::ranges::find_if(inventory.on_bus, matches)->address);
        }
    }
}

// NPU ids do not follow the bus. The files that tell are often readable by root alone.
AddressById read_ids(const node::Source& source, const node::Inventory& inventory) {
    AddressById addresses;
    for (const node::PciDevice& pci : inventory.on_bus) {
        const std::string folder = source.path("/sys/bus/pci/devices/" + pci.address);
        if (addresses.empty()) {
            read_id_table(folder + "/devdrv_sysfs_bdf_to_devid", inventory, addresses);
        }
        if (const auto id = parse_integer(node::read_value(folder + "/dev_id"))) {
            addresses[static_cast<int>(*id)] = pci.address;
        }
    }
    return addresses;
}

}  // namespace

NpuDriver read_npu_driver(const node::Source& source) {
    NpuDriver driver;
    node::Fields settings = node::read_fields(source.path("/etc/ascend_install.info"), '=');
    const auto root_of = [&](const std::string& part) {
        const std::string& root = settings[part + "_install_path_param"];
        return fmt::format("{}/{}", root.empty() ? "/usr/local/Ascend" : root, part);
    };
    driver.folder = root_of("driver");
    node::Fields about = node::read_fields(source.path(driver.folder + "/version.info"), '=');
    driver.version = about["version"];
    driver.inner_version = about["innerversion"];
    driver.accepted_toolkits = about["compatible_version"];
    driver.accepted_firmware = about["compatible_version_fw"];
    driver.firmware = node::read_fields(source.path(root_of("firmware") + "/version.info"), '=')["version"];
    return driver;
}

void read_ascend(const node::Source& source, node::Inventory& inventory) {
    node::Driver& driver = inventory.driver;
    const std::vector<int> numbers = node::numbered_names(source.path("/dev"), "davinci");
    const bool loaded = !numbers.empty() || exists(source.path("/dev/davinci_manager"));
    if (!loaded && is_directory(source.path("/dev"))) {
        driver.state = node::Driver::State::absent;
        return;
    }
    const NpuDriver installed = read_npu_driver(source);
    driver = {.state = loaded ? node::Driver::State::loaded : node::Driver::State::unknown,
              .version = installed.version,
              .firmware = installed.firmware,
              .library_path = fmt::format("{0}/lib64/driver:{0}/lib64/common", installed.folder)};
    if (!loaded) {
        inventory.devices = node::in_bus_order(inventory);
        return;
    }
    for (const char* path : {"/dev/davinci_manager", "/dev/devmm_svm", "/dev/hisi_hdc"}) {
        // Which of them exist varies with the chip and the driver.
        if (node::DeviceFile file = node::probe_device_file(source, path);
            file.access != node::Access::missing) {
            driver.control_files.push_back(std::move(file));
        }
    }

    const AddressById addresses = read_ids(source, inventory);
    std::set<int> ids(numbers.begin(), numbers.end());
    for (const auto& [id, address] : addresses) {
        ids.insert(id);
    }
    for (const int id : ids) {
        const auto known = addresses.find(id);
        node::Accelerator npu = known == addresses.end() ? node::device_without_address(inventory)
                                                         : node::device_at(inventory, known->second);
        npu.number = id;
        npu.file = node::probe_device_file(source, fmt::format("/dev/davinci{}", id));
        inventory.devices.push_back(std::move(npu));
    }
    if (addresses.size() == ids.size()) {
        node::find_lost(inventory);
    }
}

}  // namespace torch_env::devices
