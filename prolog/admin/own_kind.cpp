#include "admin/own_kind.hpp"

#include <sys/stat.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "profile/preview.hpp"
#include "slurm/node_config.hpp"
#include "submission/shared_files.hpp"

namespace torch_env::admin {
namespace {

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

}  // namespace

Json own_facts(const Job& job, node::Accelerators accelerators) {
    for (node::Inventory& inventory : accelerators.inventories) {
        if (node::Driver& driver = inventory.driver;
            !driver.version.empty() &&
            Version::parse(driver.library_version) > Version::parse(driver.version)) {
            driver.version = driver.library_version;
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

    struct sysinfo machine {};
    sysinfo(&machine);
    const std::time_t now = std::time(nullptr);
    return {{"facts_format", facts::format},
            {"time", now},
            {"boot_time", now - machine.uptime},
            {"kind", facts::kind_json(kind)},
            {"system", facts::system_json(loader::describe_system(job.system()))}};
}

}  // namespace torch_env::admin
