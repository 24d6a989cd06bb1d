#include "devices/whole_node.hpp"

#include <algorithm>

#include "devices/hooks.hpp"

namespace torch_env::devices {
namespace {

// With an empty environment: a job's search path says nothing of the node.
std::map<Stack, Result<DriverLibrary>> system_libraries(const node::Accelerators& accelerators,
                                                        const Job& job) {
    std::map<Stack, Result<DriverLibrary>> libraries;
    for (const node::Inventory* inventory : accelerators.present()) {
        if (const std::string name(inventory->vendor().driver_library); !name.empty()) {
            libraries[inventory->stack] =
                find_driver_library(inventory->stack, name, job.machine->source, {}, job.system());
        }
    }
    return libraries;
}

bool agrees(const RuntimeAnswer& answer, const node::Inventory& inventory, const node::Devices& devices,
            Lua& lua) {
    if (!answer.works() || devices.empty()) {
        return answer.works() == !devices.empty();
    }
    // The runtime counts slices, and in an order of its own.
    const bool same_count = inventory.partitioned || std::ssize(devices) == answer.devices;
    const bool same_kinds = std::ranges::all_of(devices, [&](const node::Accelerator& device) {
        return device.architecture.empty() || answer.architectures.empty() ||
               contains(answer.architectures, device.architecture);
    });
    const Version driver =
        std::max(Version::of(inventory.driver.version), Version::of(inventory.driver.library_version));
    const int major = Version::of(answer.release).part(0);
    const auto oldest = [&](int release) {
        return Version::parse(inventory.vendor().oldest_driver(lua, Version{{release, 0}}));
    };
    const bool same_age =
        answer.release.empty() || driver.parts.empty() ||
        (driver >= oldest(major).value_or(driver) && (!oldest(major + 1) || driver < oldest(major + 1)));
    return same_count && same_kinds && same_age;
}

}  // namespace

Result<void> learn_drivers(node::Accelerators& accelerators, const Job& job) {
    auto libraries = system_libraries(accelerators, job);
    for (node::Inventory& inventory : accelerators.inventories) {
        if (inventory.empty()) {
            continue;
        }
        if (auto looked_up = inventory.vendor().look_up_architectures(job.lua(), inventory.devices);
            !looked_up) {
            return looked_up;
        }
        if (job.machine->source.is_this_machine()) {
            // With no answer they stay unknown.
            static_cast<void>(inventory.vendor().ask_architectures(inventory.devices, job.request.environment,
                                                                   Deadline::in(std::chrono::minutes(1))));
        }
        inventory.driver.library_version = libraries[inventory.stack].value_or(DriverLibrary{}).version;
    }
    return {};
}

void compare_with_runtimes(node::Accelerators& accelerators, const Job& job, Deadline deadline) {
    for (node::Inventory& inventory : accelerators.inventories) {
        // The others come with a toolkit, which only a job has.
        const std::string name(inventory.vendor().driver_library);
        if (name.empty() || name != inventory.vendor().hooks->runtime_library) {
            continue;
        }
        const node::Devices devices = node::visible_devices(inventory, {}).visible;
        const auto library =
            find_driver_library(inventory.stack, name, job.machine->source, {}, job.system());
        // A job that gathers the facts may be shut out of the devices.
        if (library && devices.size() == inventory.devices.size()) {
            if (const auto answer = ask_runtime(inventory.stack, library->path, {}, deadline);
                answer && !deadline.passed()) {
                inventory.runtime_agrees = agrees(*answer, inventory, devices, job.lua());
            }
        }
    }
}

Findings judge_node(HealthFacts facts, const Job& job) {
    if (const std::string& platform = facts.accelerators.unusual_platform; !platform.empty()) {
        return {.not_checked = {{"node", platform + " reaches its GPU in a way of its own"}}};
    }
    facts.libraries = system_libraries(facts.accelerators, job);
    return inspect(facts);
}

}  // namespace torch_env::devices
