#include "profile/module_system.hpp"

#include <array>

#include "core/files.hpp"
#include "profile/preview.hpp"

namespace torch_env::profile {
namespace {

constexpr std::array usual_commands = {
    "/usr/share/lmod/lmod/libexec/lmod",        "/opt/apps/lmod/lmod/libexec/lmod",
    "/usr/local/lmod/lmod/libexec/lmod",        "/opt/ohpc/admin/lmod/lmod/libexec/lmod",
    "/opt/cray/pe/lmod/lmod/libexec/lmod",      "/usr/share/Modules/libexec/modulecmd.tcl",
    "/usr/local/Modules/libexec/modulecmd.tcl", "/usr/bin/modulecmd",
};

Result<std::string> find_command(const ModuleSettings& settings, const Environment& job,
                                 const Environment& fallback) {
    if (!settings.command.empty()) {
        if (!is_executable_file(settings.command)) {
            return failure(ErrorKind::missing, "module_command is {}, which is not a program",
                           settings.command);
        }
        return settings.command;
    }
    Strings candidates = {job.get("LMOD_CMD"), job.get("MODULES_CMD"), fallback.get("LMOD_CMD"),
                          fallback.get("MODULES_CMD")};
    candidates.insert(candidates.end(), usual_commands.begin(), usual_commands.end());
    for (const std::string& candidate : candidates) {
        if (!candidate.empty() && is_executable_file(candidate)) {
            return candidate;
        }
    }
    return failure(ErrorKind::missing,
                   "neither Lmod nor Environment Modules was found; site.lua can name a module_command");
}

// As at a login, from next to nothing: the module systems' scripts do nothing if they seem to have run.
Environment login_variables(const Environment& job, Deadline deadline) {
    Environment fresh;
    fresh.set("PATH", default_path);
    for (const char* name : {"HOME", "USER", "LOGNAME"}) {
        fresh.apply({{name, job.find(name)}});
    }
    const auto login = preview_script("/etc/profile", fresh, deadline.capped(std::chrono::seconds(10)));
    return login ? module_variables(login->environment) : Environment();
}

bool mentions_folder(const std::string& shown, const std::string& folder) {
    for (std::size_t at = 0; (at = shown.find(folder, at)) != std::string::npos;) {
        at += folder.size();
        const std::size_t end = shown.find_first_not_of('/', at);
        if (end == std::string::npos || contains("\"': \n}", shown.substr(end, 1))) {
            return true;
        }
    }
    return false;
}

}  // namespace

bool ModuleSystem::is_lmod() const {
    return command && !contains(file_name(*command), "modulecmd");
}

Environment module_variables(const Environment& environment) {
    Environment chosen;
    for (const char* name : {"MODULEPATH", "LMOD_CMD", "MODULES_CMD"}) {
        chosen.apply({{name, environment.find(name)}});
    }
    return chosen;
}

ModuleSystem find_module_system(const ModuleSettings& settings, const Environment& job,
                                const Environment& submitter, Deadline deadline) {
    Environment environment = job;
    // A PATH of module folders alone would hide sh and every other command.
    if (!job.has("PATH")) {
        environment.set("PATH", default_path);
    }
    Environment fallback = submitter;
    if (job.get("MODULEPATH").empty()) {
        if (fallback.get("MODULEPATH").empty() && settings.path.empty()) {
            fallback = login_variables(environment, deadline);
        }
        for (const std::string& folder : fallback.list("MODULEPATH")) {
            environment.append("MODULEPATH", folder);
        }
    }
    for (const std::string& folder : settings.path) {
        environment.append("MODULEPATH", folder);
    }
    ModuleSystem system{find_command(settings, job, fallback), environment};
    if (system.command && !job.has("LMOD_CMD") && !job.has("MODULES_CMD")) {
        system.environment.set(system.is_lmod() ? "LMOD_CMD" : "MODULES_CMD", *system.command);
    }
    return system;
}

std::optional<std::string> module_providing(const ModuleSystem& system, const Environment& environment,
                                            const std::string& path, Deadline deadline) {
    const Strings names = environment.list("LOADEDMODULES");
    const Strings files = environment.list("_LMFILES_");
    if (!system.command || names.empty() || names.size() != files.size()) {
        return std::nullopt;
    }
    Strings arguments = {"show"};
    arguments.insert(arguments.end(), names.begin(), names.end());
    const auto shown = preview_module_command(*system.command, arguments, environment, deadline);
    std::string text = shown ? shown->messages : "";
    // Each module's part starts with the name of its file.
    for (std::size_t i = names.size(); i-- > 0;) {
        const std::size_t start = text.rfind(files[i] + ':');
        if (start != std::string::npos) {
            if (mentions_folder(text.substr(start), parent_path(path))) {
                return names[i];
            }
            text.resize(start);
        }
    }
    return std::nullopt;
}

}  // namespace torch_env::profile
