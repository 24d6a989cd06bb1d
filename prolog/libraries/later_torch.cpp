#include "libraries/later_torch.hpp"

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "libraries/own_libraries.hpp"
#include "libraries/torch_model.hpp"
#include "torch/import_model.hpp"

namespace torch_env::libraries {
namespace {

using ByName = std::map<std::string, loader::Library>;

std::string hook_folder() {
    return shared_file("python/later_torch");
}

// `PYTHONPATH=$PYTHONPATH:x` used to leave an empty entry, which is the working directory. This spelling
// tells the hook to make up for it.
std::string hook_folder_for_empty_path() {
    return hook_folder() + "/.";
}

// The activation scripts of venv, uv, conda and mamba all end with `hash -r`, and bash has no other way to
// tell of them. The program may be absent, as in a container, and the path read-only.
void watch_activations(Environment& environment) {
    constexpr std::string_view variable = "BASH_FUNC_hash%%";
    constexpr std::string_view function =
        R"sh(() {{ [ "$*" != -r ] || eval "$({} activated 2>/dev/null)" 2>/dev/null || :; )sh"
        R"sh(builtin hash "$@"; }})sh";
    if (!environment.has(variable)) {
        Environment watched = environment;
        watched.set(variable, fmt::format(function, shell_quote(installation_prefix() + "/bin/torch-env")));
        profile::amend(environment, watched);
    }
}

bool may_start_unseen_python(const Job& job) {
    if (job.program.kind == program::Kind::python) {
        return job.program.interactive || !job.own_platform();
    }
    return job.program.kind == program::Kind::unknown && !job.has_image() && !job.does_without_hook;
}

ByName libraries_by_name(loader::System& system, const torch::Installation& torch,
                         const Environment& environment) {
    ByName libraries;
    for (const loader::Library& library : libraries_of(torch::survey_import(system, torch, environment))) {
        libraries.emplace(library.file->soname, library);
    }
    libraries.erase("");
    return libraries;
}

// A library that is opened by its path inherits no RPATH from torch, so what it needs is opened before it.
void add_after_its_needs(const std::string& name, const ByName& wanted, std::set<std::string>& seen,
                         Strings& files) {
    const auto library = wanted.find(name);
    if (library != wanted.end() && seen.insert(name).second) {
        for (const std::string& needed : library->second.file->needed) {
            add_after_its_needs(needed, wanted, seen, files);
        }
        files.push_back(library->second.path);
    }
}

}  // namespace

void watch_for_later_torch(Job& job) {
    if (!job.usable || !job.profile) {
        return;
    }
    Environment& environment = job.environment;
    remove_hook(environment);
    if (has_module_folders(environment) && may_start_unseen_python(job)) {
        add_hook(environment);
        watch_activations(environment);
    }
}

void add_hook(Environment& environment) {
    if (!contains(environment.list("PYTHONPATH"), hook_folder_for_empty_path())) {
        environment.prepend("PYTHONPATH", environment.get("PYTHONPATH").empty() ? hook_folder_for_empty_path()
                                                                                : hook_folder());
    }
}

void remove_hook(Environment& environment) {
    environment.remove_entry("PYTHONPATH", hook_folder());
    if (environment.get("PYTHONPATH") == hook_folder_for_empty_path()) {
        environment.unset("PYTHONPATH");
    }
}

bool runs_hook(const Job& command) {
    const Strings path = command.program_environment().list("PYTHONPATH");
    return (contains(path, hook_folder()) || contains(path, hook_folder_for_empty_path())) &&
           std::ranges::none_of(command.program.flags,
                                [](const std::string& flag) { return is_one_of(flag, "-E -I -S"); });
}

bool needs_hook(const Job& command) {
    const Environment& given = command.unadjusted();
    const auto torch =
        has_module_folders(given) && !command.line.through_srun ? torch_at_hand(command) : std::nullopt;
    return torch && protect_own_libraries(command.system(), command.program, *torch, given) != given;
}

bool script_does_without_hook(const Job& script) {
    const auto is_no_python = [](const batch::Unjudged& line) {
        return line.reason == batch::Unjudged::Reason::other_program && !line.is_python;
    };
    const auto has_own_path = [](const batch::Command& line) { return line.environment.has("PYTHONPATH"); };
    const batch::Reading& reading = script.reading.value();
    // `${PYTHONPATH:-src}` counts on its being unset. That weighs more than a Python that nothing points to.
    const bool may_be_harmed =
        !script.environment.has("PYTHONPATH") && std::ranges::any_of(reading.commands, has_own_path);
    return std::ranges::none_of(script.commands, needs_hook) &&
           (reading.is_complete() || (may_be_harmed && std::ranges::all_of(reading.unjudged, is_no_python)));
}

Strings libraries_to_preload(loader::System& system, const torch::Installation& torch,
                             Environment environment) {
    freeze_module_folders(environment);
    const Environment suited = protect_own_libraries(system, {}, torch, environment);
    if (suited == environment) {
        return {};
    }
    const ByName found = libraries_by_name(system, torch, environment);
    const ByName wanted = libraries_by_name(system, torch, suited);
    std::set<std::string> seen;
    Strings files;
    for (const auto& [name, library] : wanted) {
        if (found.contains(name) && !found.at(name).same_file(library)) {
            add_after_its_needs(name, wanted, seen, files);
        }
    }
    return files;
}

}  // namespace torch_env::libraries
