#include <dlfcn.h>
#include <sys/stat.h>

#include <set>

#include "admin/doctor.hpp"
#include "core/files.hpp"
#include "core/version.hpp"
#include "node/kernel_files.hpp"
#include "slurm/candidates.hpp"
#include "slurm/plugstack.hpp"

namespace torch_env::admin {
namespace {

using Health = Examination::State;

// Slurm's own functions stay unresolved, and none is called.
std::optional<Version> release_built_for(const std::string& plugin) {
    void* const handle = dlopen(plugin.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const auto* const number =
        handle == nullptr ? nullptr : static_cast<const unsigned*>(dlsym(handle, "plugin_version"));
    if (number == nullptr) {
        return std::nullopt;
    }
    return Version{{static_cast<int>(*number >> 16U), static_cast<int>((*number >> 8U) & 0xffU)}};
}

Examination examine_release(const std::string& plugin, bool may_load, const std::string& running,
                            const Result<std::string>& srun_help) {
    const auto built = may_load ? release_built_for(plugin) : std::nullopt;
    const auto slurm = Version::parse(running);
    if (built && slurm && built->series() != slurm->series()) {
        return {"plugin", Health::failed,
                fmt::format(
                    "built for Slurm {}.{:02}, and {} is running: build it again with this release's headers",
                    built->part(0), built->part(1), running)};
    }
    if (!srun_help || !contains(*srun_help, "--torch-env")) {
        return {
            "plugin", Health::failed,
            srun_help ? "srun does not load it; `srun -vvvv --help` says why" : srun_help.error().message};
    }
    return {"plugin", Health::ok,
            fmt::format("srun loads it{}", running.empty() ? "" : ", under Slurm " + running)};
}

Examination examine_line(const slurm::PluginLine& line, const std::string& plugin,
                         const std::string& config) {
    if (const std::string mistake = line.mistake(); !mistake.empty()) {
        return {"plugstack", Health::failed, mistake};
    }
    const auto real = real_path(plugin);
    if (!real) {
        return {"plugstack", Health::failed, fmt::format("{} names {}", line.file, real.error().message)};
    }
    if (!is_inside(*real, installation_prefix())) {
        return {"plugstack", Health::warning,
                fmt::format("{} belongs to another installation than this command", plugin)};
    }
    if (!config.empty() && !exists(config)) {
        return {"plugstack", Health::warning,
                fmt::format("there is no {}, so every setting has its default", config)};
    }
    if (line.required) {
        return {"plugstack", Health::warning,
                "the plugin is `required`: after a Slurm upgrade it stops every job until it is rebuilt"};
    }
    return {"plugstack", Health::ok, fmt::format("{} names {}", line.file, plugin)};
}

// What is wrong with one file or folder. A sticky folder above it lets nobody replace it.
std::string access_fault(const std::string& path, bool is_above, const std::string& trusted_user) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) {
        return "";
    }
    if (status.st_uid != 0 && !trusted_user.ends_with(fmt::format("({})", status.st_uid))) {
        return fmt::format("{} belongs to the user {}", path, status.st_uid);
    }
    const bool others_write =
        (status.st_mode & S_IWOTH) != 0 || ((status.st_mode & S_IWGRP) != 0 && status.st_gid != 0);
    if (others_write && !(is_above && (status.st_mode & S_ISVTX) != 0)) {
        return fmt::format("{} can be written by others than its owner", path);
    }
    const mode_t needed = !S_ISDIR(status.st_mode) ? S_IROTH : is_above ? S_IXOTH : S_IROTH | S_IXOTH;
    return (status.st_mode & needed) == needed ? "" : fmt::format("users cannot read {}", path);
}

void add_faults_below(const std::string& path, int depth, const std::string& trusted_user,
                      std::set<std::string>& faults) {
    constexpr int deepest = 6;
    faults.insert(access_fault(path, false, trusted_user));
    for (const std::string& name : depth < deepest ? names_in(path) : Strings{}) {
        add_faults_below(join_path(path, name), depth + 1, trusted_user, faults);
    }
}

}  // namespace

PluginSetup examine_plugin(const Result<std::map<std::string, std::string>>& settings,
                           const std::string& slurm_conf, const Result<std::string>& srun_help) {
    const auto setting = [&settings](const std::string& key) {
        return settings ? slurm::option_of(*settings, key) : "";
    };
    const std::string file =
        join_path(parent_path(slurm_conf),
                  setting("PlugStackConfig").empty() ? "plugstack.conf" : setting("PlugStackConfig"));
    if (!exists(slurm_conf) && contains(setting("SlurmctldParameters"), "enable_configless")) {
        return {{{"plugstack", Health::not_checked,
                  "this host gets it from slurmctld and keeps no copy; run this on a node too"},
                 examine_release("", false, setting("SLURM_VERSION"), srun_help)}};
    }
    auto lines = slurm::read_plugstack(file);
    if (lines) {
        std::erase_if(*lines, [](const slurm::PluginLine& line) { return !line.is_ours(); });
    }
    if (!lines || lines->size() != 1) {
        const std::string wanted =
            fmt::format("; it needs one: optional {}/lib/slurm/torch_env.so", installation_prefix());
        return {{{"plugstack", Health::failed,
                  lines ? fmt::format("{} has {} lines for the plugin{}", file, lines->size(), wanted)
                        : lines.error().message + wanted}}};
    }
    const slurm::PluginLine& line = lines->front();
    std::string plugin = line.plugin;
    for (const std::string& folder : split(setting("PluginDir"), ':')) {
        plugin = exists(join_path(folder, line.plugin)) ? join_path(folder, line.plugin) : plugin;
    }
    PluginSetup setup{.config = line.config(),
                      .defaults = read_settings(line.arguments).defaults,
                      .files = {file, line.file, plugin}};
    // Loading it runs its code, as whoever we are.
    const bool may_load = examine_ownership({plugin}, setting("SlurmUser")).state == Health::ok;
    setup.results = {examine_line(line, plugin, setup.config),
                     examine_release(plugin, may_load, setting("SLURM_VERSION"), srun_help)};
    // Slurm drains every node whose Prolog cannot be run.
    for (const auto& [key, path] : settings.value_or(std::map<std::string, std::string>{})) {
        if ((key.starts_with("Prolog") || key == "HealthCheckProgram") && file_name(path) == "node-health" &&
            !is_executable_file(path)) {
            setup.results.push_back({"health check", Health::failed,
                                     fmt::format("{} names {}, which is not there; it is {}", key, path,
                                                 shared_file("etc/node-health"))});
        }
    }
    return setup;
}

Examination examine_ownership(const Strings& paths, const std::string& trusted_user) {
    std::set<std::string> faults;
    for (const std::string& path : paths) {
        add_faults_below(path, 0, trusted_user, faults);
        for (std::string folder : {path, real_path(path).value_or(path)}) {
            while (folder.starts_with('/') && folder != "/") {
                folder = parent_path(folder);
                faults.insert(access_fault(folder, true, trusted_user));
            }
        }
    }
    faults.erase("");
    if (faults.empty()) {
        return {"ownership", Health::ok, "only the administrators can change what Slurm loads"};
    }
    return {"ownership", Health::failed,
            *faults.begin() + (faults.size() > 1 ? fmt::format(", and {} more", faults.size() - 1) : "")};
}

}  // namespace torch_env::admin
