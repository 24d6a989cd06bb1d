#include "node/visibility.hpp"

#include <algorithm>
#include <cstdlib>

namespace torch_env::node {
namespace {

using Devices = std::vector<Accelerator>;

// What a filter makes of a list of devices.
struct Selection {
    std::vector<std::size_t> positions;
    std::string why;  // it ended early
    bool exact = true;
};

std::string out_of_range(const std::string& entry, std::size_t count) {
    return fmt::format("there is no device {} among the {} that it chooses from, which count from 0", entry,
                       count);
}

// Every runtime reads an index as strtol does: "1gpu2" is 1.
Result<std::size_t> by_index(const std::string& entry, const Devices& devices) {
    char* end = nullptr;
    const long index = std::strtol(entry.c_str(), &end, 10);
    if (end == entry.c_str() || index < 0) {
        return failure(ErrorKind::invalid, "'{}' names no device", entry);
    }
    if (static_cast<std::size_t>(index) >= devices.size()) {
        return failure(ErrorKind::invalid, out_of_range(entry, devices.size()));
    }
    return static_cast<std::size_t>(index);
}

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

enum class Repeat { ends_list, empties_list };

// CUDA, ROCr and HIP: indexes or UUID prefixes, up to the first that names nothing.
Selection select_gpus(const std::string& value, const Devices& devices, Repeat repeat) {
    Selection selection;
    for (const std::string& word : split(value, ',', Empty::keep)) {
        const std::string entry(trim(word));
        const auto position = entry.starts_with("GPU-") ? by_uuid(entry, devices) : by_index(entry, devices);
        if (entry.starts_with("MIG-") || (!position && position.error().kind == ErrorKind::missing)) {
            selection.positions.push_back(std::min(selection.positions.size(), devices.size() - 1));
            selection.exact = false;
        } else if (!position) {
            selection.why = position.error().message;
            break;
        } else if (selection.exact && std::ranges::count(selection.positions, *position) > 0) {
            selection.why = fmt::format("it names device {} twice", entry);
            if (repeat == Repeat::empties_list) {
                selection.positions.clear();
            }
            break;
        } else {
            selection.positions.push_back(*position);
        }
    }
    return selection;
}

Selection select_npus(const std::string& value, const Devices& devices) {
    Selection selection{.why = "it must be digits and commas"};
    for (const std::string& entry : split(value.substr(0, value.find_first_not_of("0123456789,")), ',')) {
        const auto position = by_index(entry, devices);
        if (!position) {
            selection.why = position.error().message;
            break;
        }
        if (!selection.positions.empty() && *position <= selection.positions.back()) {
            return {.why = "its numbers must be in ascending order"};
        }
        selection.positions.push_back(*position);
    }
    return selection;
}

void apply_filter(const std::string& name, const Environment& environment, Stack stack,
                  Visibility& visibility) {
    const auto value = environment.find(name);
    if (!value || visibility.visible.empty()) {
        return;
    }
    const Selection selection =
        trim(*value).empty()   ? Selection{.why = "it is empty"}
        : stack == Stack::cann ? select_npus(*value, visibility.visible)
                               : select_gpus(*value, visibility.visible,
                                             stack == Stack::cuda ? Repeat::empties_list : Repeat::ends_list);
    Devices selected;
    for (const std::size_t position : selection.positions) {
        selected.push_back(visibility.visible[position]);
    }
    visibility.visible = std::move(selected);
    visibility.exact = visibility.exact && selection.exact;
    visibility.filters.push_back(name);
    if (visibility.visible.empty()) {
        visibility.hidden_by = name;
        visibility.why = selection.why;
    }
}

// By default CUDA puts the GPUs that it thinks fastest first.
bool order_is_known(const Visibility& visibility, const Environment& environment) {
    const Devices& gpus = visibility.openable;
    const bool alike = std::ranges::all_of(
        gpus, [&](const Accelerator& gpu) { return gpu.device_id == gpus.front().device_id; });
    return alike || environment.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
           environment.get("CUDA_VISIBLE_DEVICES").starts_with("GPU-");
}

}  // namespace

Strings filters_of(Stack stack, const Environment& environment) {
    if (stack == Stack::rocm) {
        // HIP counts within what ROCr left, and reads CUDA's variable only if its own is not set.
        return {"ROCR_VISIBLE_DEVICES",
                environment.has("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES"};
    }
    return {stack == Stack::cann ? ascend_filter : "CUDA_VISIBLE_DEVICES"};
}

Visibility visible_devices(const Inventory& inventory, const Environment& environment) {
    Visibility visibility;
    if (std::ranges::all_of(inventory.driver.control_files, &DeviceFile::may_open)) {
        visibility.openable = inventory.devices;
        std::erase_if(visibility.openable, [](const Accelerator& device) { return !device.file.may_open(); });
    }
    visibility.visible = visibility.openable;

    for (const std::string& name : filters_of(inventory.stack, environment)) {
        apply_filter(name, environment, inventory.stack, visibility);
    }
    if (inventory.stack == Stack::cuda) {
        visibility.exact = visibility.exact && order_is_known(visibility, environment);
    }
    return visibility;
}

}  // namespace torch_env::node
