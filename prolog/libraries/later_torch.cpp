#include "libraries/later_torch.hpp"

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "libraries/own_libraries.hpp"
#include "torch/import_model.hpp"

namespace torch_env::libraries {
namespace {

using ByName = std::map<std::string, loader::Library>;

bool may_start_unseen_python(const Job& job) {
    if (job.program.kind == program::Kind::python) {
        return job.program.interactive || !job.own_platform();
    }
    // Of a script's torches, the library path suits the first alone.
    const auto is_displaced = [](const Job& command) {
        return !command.line.through_srun && command.adjustment &&
               !(command.adjustment->put_first.empty() && command.adjustment->dropped.empty());
    };
    return job.program.kind == program::Kind::unknown && !job.has_image() &&
           (!job.reading || !job.reading->is_complete() || std::ranges::any_of(job.commands, is_displaced));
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
    const std::string folder = shared_file("python/later_torch");
    // `PYTHONPATH=$PYTHONPATH:x` used to leave an empty entry, which is the working directory. This
    // spelling tells the hook to make up for it.
    const std::string for_empty = folder + "/.";
    Environment& environment = job.environment;
    environment.remove_entry("PYTHONPATH", folder);
    if (environment.get("PYTHONPATH") == for_empty) {
        environment.unset("PYTHONPATH");
    }
    if (has_module_folders(environment) && may_start_unseen_python(job) &&
        !contains(environment.list("PYTHONPATH"), for_empty)) {
        environment.prepend("PYTHONPATH", environment.get("PYTHONPATH").empty() ? for_empty : folder);
    }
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
