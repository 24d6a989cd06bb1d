#include "node/visibility.hpp"

#include <algorithm>
#include <cstdlib>

#include "node/vendor.hpp"

namespace torch_env::node {
namespace {

// ErrorKind::missing means that we cannot tell.
Result<std::size_t> by_uuid(const std::string& entry, const Devices& devices) {
    const auto matches = [prefix = to_lower(entry)](const Accelerator& device) {
        return to_lower(device.uuid).starts_with(prefix);
    };
    const auto count = std::ranges::count_if(devices, matches);
    if (count == 1) {
        return static_cast<std::size_t>(std::ranges::find_if(devices, matches) - devices.begin());
    }
    if (count == 0 && std::ranges::any_of(devices, &std::string::empty, &Accelerator::uuid)) {
        return failure(ErrorKind::missing, "the driver does not publish every UUID");
    }
    return failure(
        ErrorKind::invalid, "{}{}", entry,
        count == 0 ? " is not the UUID of a device that this task can open" : " fits several UUIDs");
}

void apply_filter(const std::string& name, const Environment& environment, const VendorDeclaration& vendor,
                  Visibility& visibility) {
    const auto value = environment.find(name);
    if (!value || visibility.visible.empty()) {
        return;
    }
    const Selection selection =
        trim(*value).empty() ? Selection{.why = "it is empty"} : vendor.select(*value, visibility.visible);
    Devices selected;
    for (const std::size_t position : selection.positions) {
        selected.push_back(visibility.visible[position]);
    }
    visibility.visible = std::move(selected);
    visibility.exact = visibility.exact && selection.exact;
    visibility.filters.push_back(name);
    if (visibility.visible.empty()) {
        visibility.why = selection.why;
    }
}

}  // namespace

Result<std::size_t> by_index(const std::string& entry, const Devices& devices) {
    char* end = nullptr;
    const long index = std::strtol(entry.c_str(), &end, 10);
    if (end == entry.c_str() || index < 0) {
        return failure(ErrorKind::invalid, "'{}' names no device", entry);
    }
    if (static_cast<std::size_t>(index) >= devices.size()) {
        return failure(ErrorKind::invalid,
                       "there is no device {} among the {} that it chooses from, which count from 0", entry,
                       devices.size());
    }
    return static_cast<std::size_t>(index);
}

Selection select_gpus(const std::string& value, const Devices& devices, Dialect dialect) {
    Selection selection;
    for (const std::string& word : split(value, ',', Empty::keep)) {
        const std::string entry(trim(word));
        const bool is_uuid = entry.starts_with("GPU-");
        if (dialect == Dialect::cuda && selection.exact && !entry.starts_with("MIG-") &&
            is_uuid != trim(value).starts_with("GPU-")) {
            selection.why = "it mixes numbers and UUIDs";
            break;
        }
        const auto position = is_uuid ? by_uuid(entry, devices) : by_index(entry, devices);
        if (entry.starts_with("MIG-") || (!position && position.error().kind == ErrorKind::missing)) {
            selection.positions.push_back(std::min(selection.positions.size(), devices.size() - 1));
            selection.exact = false;
        } else if (!position) {
            selection.why = position.error().message;
            break;
        } else if (selection.exact && std::ranges::count(selection.positions, *position) > 0) {
            selection.why = fmt::format("it names device {} twice", entry);
            if (dialect == Dialect::cuda) {
                selection.positions.clear();
            }
            break;
        } else {
            selection.positions.push_back(*position);
        }
    }
    return selection;
}

Strings filters_of(Stack stack, const Environment& environment) {
    // Code that is meant for no accelerator turns off those of PyTorch's default build.
    return (stack == Stack::cpu ? *all_vendors().front() : vendor_of(stack)).filters(environment);
}

Visibility visible_devices(const Inventory& inventory, const Environment& environment) {
    Visibility visibility;
    if (std::ranges::all_of(inventory.driver.control_files, &DeviceFile::may_open)) {
        visibility.openable = inventory.devices;
        std::erase_if(visibility.openable, [](const Accelerator& device) { return !device.file.may_open(); });
    }
    visibility.visible = visibility.openable;

    const VendorDeclaration& vendor = inventory.vendor();
    for (const std::string& name : vendor.filters(environment)) {
        apply_filter(name, environment, vendor, visibility);
    }
    visibility.exact = visibility.exact && vendor.keeps_order(visibility.openable, environment);
    return visibility;
}

}  // namespace torch_env::node
