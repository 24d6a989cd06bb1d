#include "devices/whole_node.hpp"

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

Findings judge_node(HealthFacts facts, const Job& job) {
    if (const std::string& platform = facts.accelerators.unusual_platform; !platform.empty()) {
        return {.not_checked = {{"node", platform + " reaches its GPU in a way of its own"}}};
    }
    facts.libraries = system_libraries(facts.accelerators, job);
    return inspect(facts);
}

}  // namespace torch_env::devices
