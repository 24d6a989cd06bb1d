#include "admin/own_kind.hpp"

#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "devices/whole_node.hpp"
#include "facts/store.hpp"
#include "node/pci.hpp"
#include "profile/preview.hpp"
#include "slurm/node_config.hpp"
#include "submission/shared_files.hpp"

namespace torch_env::admin {
namespace {

// Half of what the health check allows.
constexpr std::chrono::seconds facts_runtime_limit{15};

bool sets(const std::string& file, std::string_view key, std::string_view word) {
    return contains(to_lower(slurm::configured_value(file, fmt::format("{}=", key)).value_or("")), word);
}

// From the configuration and the files' modes, so that root and a job come to the same answer.
bool confines_devices(const Job& job, const node::Accelerators& accelerators) {
    bool all_shut = !accelerators.present().empty();
    for (const node::Inventory* inventory : accelerators.present()) {
        for (const node::Accelerator& device : inventory->devices) {
            struct stat status {};
            all_shut = all_shut && stat(job.machine->source.path(device.file.path).c_str(), &status) == 0 &&
                       status.st_uid == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
        }
    }
    // Before 23.02, the cgroup confines no GRES but gpu.
    const std::string conf = slurm::find_slurm_conf(job.request.environment);
    const auto gres = slurm::configured_gres(conf, job.request.task.node);
    return all_shut || (gres && slurm::count_of(*gres, "gpu") > 0 && sets(conf, "taskplugin", "cgroup") &&
                        sets(join_path(parent_path(conf), "cgroup.conf"), "constraindevices", "yes"));
}

Environment login_paths(const Job& job) {
    const auto login =
        profile::preview_script("/etc/profile", Environment({{"PATH", std::string(default_path)}}),
                                job.request.deadline.capped(std::chrono::seconds(10)));
    Environment paths;
    for (const char* name : {"MODULEPATH", "LD_LIBRARY_PATH", "PYTHONPATH", "PATH"}) {
        paths.apply({{name, login ? login->environment.find(name) : std::nullopt}});
    }
    return paths;
}

// A card for the console is no part of what jobs get, if Slurm counts only the others.
void leave_out_display_cards(const Job& job, node::Inventory& inventory) {
    node::Devices others = inventory.devices;
    std::erase_if(others, [&](const node::Accelerator& device) {
        const auto pci = std::ranges::find(inventory.on_bus, device.address, &node::PciDevice::address);
        return pci != inventory.on_bus.end() && pci->class_id == node::vga_controller;
    });
    if (others.empty() || others.size() == inventory.devices.size()) {
        return;
    }
    const auto gres =
        slurm::configured_gres(slurm::find_slurm_conf(job.request.environment), job.request.task.node);
    if (gres && slurm::count_of(*gres, "gpu") == std::ssize(others)) {
        inventory.devices = others;
    }
}

// The health check saves facts every few minutes, beside running jobs. It opens the driver once a boot, and
// again when the driver or the number of devices has changed.
bool recall_runtimes(const Job& job, node::Accelerators& accelerators, std::time_t boot_time) {
    facts::Store store(job.site()->node_facts);
    const auto entries = store.entries();
    const auto entry = entries.find(job.request.task.node);
    if (entry == entries.end() || entry->second.time < boot_time || !store.kind(entry->second.kind)) {
        return false;
    }
    const node::Accelerators& stored = store.kind(entry->second.kind)->accelerators;
    return std::ranges::all_of(accelerators.inventories, [&](node::Inventory& inventory) {
        const node::Inventory& before = stored.of(inventory.stack);
        const bool same = before.driver.version == inventory.driver.version &&
                          before.devices.size() == inventory.devices.size();
        inventory.runtime_agrees = same ? before.runtime_agrees : std::nullopt;
        return same;
    });
}

}  // namespace

Json own_facts(const Job& job, node::Accelerators accelerators, bool is_routine) {
    struct sysinfo machine {};
    sysinfo(&machine);
    const std::time_t now = std::time(nullptr);
    for (node::Inventory& inventory : accelerators.inventories) {
        if (node::Driver& driver = inventory.driver;
            !driver.version.empty() &&
            Version::parse(driver.library_version) > Version::parse(driver.version)) {
            driver.version = driver.library_version;
        }
    }
    node::Accelerators whole = accelerators;
    for (node::Inventory& inventory : accelerators.inventories) {
        leave_out_display_cards(job, inventory);
    }
    if (!is_routine || !recall_runtimes(job, accelerators, now - machine.uptime)) {
        devices::compare_with_runtimes(whole, job, Deadline::in(facts_runtime_limit));
        for (node::Inventory& inventory : accelerators.inventories) {
            inventory.runtime_agrees = whole.of(inventory.stack).runtime_agrees;
        }
    }
    const facts::Mounts mounts = facts::own_mounts();
    facts::Kind kind{
        .os = facts::own_os(), .mounts = facts::network_mounts(mounts), .login = login_paths(job)};
    // PATH is kept only as what is on it.
    kind.commands = facts::list_commands(kind.login.list("PATH"));
    kind.login.unset("PATH");
    kind.packages = facts::list_system_packages();
    kind.confines_devices = confines_devices(job, accelerators);
    kind.accelerators = std::move(accelerators);
    Strings module_path = kind.login.list("MODULEPATH");
    std::ranges::copy(profile::module_settings(job.lua(), "").path, std::back_inserter(module_path));
    kind.local_modules =
        submission::unshared_modules(module_path, {mounts, kind.mounts, job.site()->shared_folders});

    return {{"facts_format", facts::format},
            {"time", now},
            {"boot_time", now - machine.uptime},
            {"kind", facts::kind_json(kind)},
            {"system", facts::system_json(loader::describe_system(job.system()))}};
}

}  // namespace torch_env::admin
