#include "submission/shared_files.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "profile/module_tree.hpp"
#include "program/python_line.hpp"

namespace torch_env::submission {
namespace {

bool belongs_to_os(const std::string& path) {
    const std::string top = '/' + split(path + "/.", '/').front();
    return contains(Strings{"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"}, top);
}

bool is_standard_library(const std::string& folder, const program::Interpreter& interpreter) {
    return is_inside(folder, interpreter.base_prefix) && !contains(folder, "-packages");
}

// The module system's own start-up file asks only so as not to start afresh inside a job.
bool asks_about_job(const std::string& path) {
    const std::string name = to_lower(file_name(path));
    const bool sets_up_modules =
        is_inside(path, "/etc") && (contains(name, "lmod") || contains(name, "modules"));
    const std::string text = !sets_up_modules && is_plain_file(path) ? read_file(path).value_or("") : "";
    return contains(text, "SLURM") || contains(text, "hostname");
}

// Those that were really run here, without the variables that Slurm gives a job.
Strings files_run(const Environment& environment, const batch::Reading& reading) {
    Strings files = environment.list("_LMFILES_");
    std::ranges::copy_if(reading.places, std::back_inserter(files),
                         [](const std::string& path) { return is_inside(path, "/etc"); });
    if (contains(files, "/etc/profile") || contains(files, "/etc/bashrc")) {
        for (const std::string& name : names_in("/etc/profile.d")) {
            files.push_back("/etc/profile.d/" + name);
        }
    }
    return files;
}

Strings declared_folders(const Job& here, const facts::Kind& kind) {
    Strings folders = kind.presumed_shared.value_or(Strings{});
    std::ranges::copy(here.site()->shared_folders, std::back_inserter(folders));
    return folders;
}

}  // namespace

Strings unshared_modules(const Strings& module_path, const facts::Sharing& sharing) {
    Strings folders = module_path;
    std::erase_if(folders, [&](const std::string& folder) { return sharing.has(folder); });
    Strings names;
    for (const profile::Modulefile& file : profile::ModuleTree(true).modules(folders)) {
        names.push_back(file.name);
    }
    std::ranges::sort(names);
    return names;
}

SharedFiles::SharedFiles(const Job& here, const facts::Kind& kind)
    : here_(here),
      kind_(kind),
      sharing_(facts::own_mounts(), kind.mounts, declared_folders(here, kind)),
      same_architecture_(kind.system->host.machine == here.system().host().machine),
      same_os_(same_architecture_ && kind.os == facts::own_os()) {}

std::string SharedFiles::first_unshared(const Strings& paths, bool trusts_os) const {
    for (const std::string& path : paths) {
        if (is_inside(path, shared_file("")) || sharing_.has(path)) {
            continue;
        }
        // With no facts, the modules and tools of this host are trusted as its operating system is.
        if (trusts_os && kind_.presumed_shared && exists(path)) {
            continue;
        }
        // A venv's python is a shared link to the system's.
        const bool leads_to_os = belongs_to_os(path) || (sharing_.has(parent_path(path)) &&
                                                         belongs_to_os(real_path(path).value_or(path)));
        if (!trusts_os || !same_os_ || !leads_to_os) {
            return fmt::format(
                "the nodes may have another {} than this host, since it is on no network mount and not in "
                "the site's shared_folders",
                path);
        }
    }
    return "";
}

// The facts list Pythons and launchers. Another package's command comes only with that package.
bool SharedFiles::lacks_command(const std::string& folder, const program::Program& program) const {
    const auto listing = kind_.commands.find(folder);
    if (listing == kind_.commands.end() || program::is_python_command(program.name)) {
        return listing != kind_.commands.end() && !contains(listing->second, program.name);
    }
    const program::Target& target = program.target;
    return program.kind == program::Kind::not_found && target.type == program::Target::Type::module &&
           system_lacks_module(target.text.substr(0, target.text.find('.')));
}

// With no module named: whether the node's system has nothing that changes where Python looks.
bool SharedFiles::system_lacks_module(const std::string& module) const {
    return !kind_.commands.empty() && std::ranges::all_of(kind_.packages, [&](const auto& listing) {
        return std::ranges::none_of(listing.second, [&](const std::string& name) {
            return name == module || (facts::extends_search(name) && !exists(join_path(listing.first, name)));
        });
    });
}

// What counts is that this host has their files, whether or not the user's MODULEPATH leads there.
bool SharedFiles::has_nodes_modules(const Environment& environment) const {
    if (kind_.local_modules.empty()) {
        return true;
    }
    Strings folders = environment.list("MODULEPATH");
    std::ranges::copy(kind_.login.list("MODULEPATH"), std::back_inserter(folders));
    std::ranges::copy(profile::module_settings(here_.lua(), "").path, std::back_inserter(folders));
    return std::ranges::includes(unshared_modules(folders, sharing_), kind_.local_modules);
}

std::string SharedFiles::doubt_about_reading(const Job& command, const batch::Reading& reading) const {
    const Environment environment = command.program.environment(command.unadjusted());
    const bool reads_etc =
        std::ranges::any_of(reading.places, [](const std::string& path) { return is_inside(path, "/etc"); });
    // A job keeps its submitter's search paths, unless it reads the node's own start-up files.
    for (const auto& [name, value] : reads_etc ? kind_.login.variables() : Environment::Variables{}) {
        for (const std::string& folder : split(value, ':')) {
            if (!contains(environment.list(name), folder)) {
                return fmt::format("the nodes' start-up files add {} to {}", folder, name);
            }
        }
    }
    if (!command.usable || std::ranges::count(command.findings.found, Culprit::site, &Finding::culprit) > 0) {
        return "the profile's modules do not load on this host";
    }
    for (const std::string& file : files_run(environment, reading)) {
        if (asks_about_job(file)) {
            return fmt::format("{} may act otherwise inside a job", file);
        }
    }
    // That this host lacks something says nothing of the nodes, even among the system's files.
    for (const batch::Mistake& mistake : reading.mistakes) {
        const bool is_module = mistake.kind == batch::Mistake::Kind::module;
        if (is_module && !has_nodes_modules(mistake.environment)) {
            return "the nodes have modules that this host lacks";
        }
        const Strings paths = mistake.name.starts_with('/')        ? Strings{mistake.name}
                              : is_module && kind_.presumed_shared ? mistake.environment.list("MODULEPATH")
                                                                   : Strings{};
        if (!first_unshared(paths, false).empty()) {
            return fmt::format("the nodes may have what line {} does not find here", mistake.place.line);
        }
    }
    Strings places = reading.places;
    std::ranges::copy(environment.list("_LMFILES_"), std::back_inserter(places));
    return first_unshared(places, true);
}

std::string SharedFiles::doubt_about_program(const Job& command, const batch::Reading& reading) const {
    if (std::string doubt = doubt_about_reading(command, reading); !doubt.empty()) {
        return doubt;
    }
    const program::Program& program = command.program;
    const Environment environment = program.environment(command.unadjusted());
    const bool is_found = program.kind == program::Kind::python;
    Strings searched{join_path(program.directory, parent_path(is_found ? program.path : program.name))};
    for (const std::string& folder : contains(program.name, "/") ? Strings{} : environment.list("PATH")) {
        if (is_found && is_inside(program.path, join_path(program.directory, folder))) {
            break;
        }
        if (lacks_command(folder, program)) {
            continue;
        }
        if (kind_.commands.contains(folder) && program::is_python_command(program.name) && !shares(folder)) {
            return fmt::format("the nodes have a {} that this host lacks", join_path(folder, program.name));
        }
        searched.push_back(join_path(program.directory, folder));
    }
    const std::string folder = parent_path(program.interpreter);
    const bool is_chosen_by_user = contains(program.name, "/") ||
                                   contains(here_.incoming.list("PATH"), folder) ||
                                   contains(reading.places, parent_path(folder));
    if ((!same_architecture_ || kind_.presumed_shared) && is_found && !is_chosen_by_user) {
        return "a module may give another Python on the nodes' architecture";
    }
    return first_unshared(searched, is_found);
}

std::string SharedFiles::doubt_about_torch(const Job& command) const {
    const program::Interpreter* const python = command.own_interpreter();
    if (python == nullptr || !python->torch) {
        return "";
    }
    // A venv's packages are its own, whichever of the system's Pythons it leads to.
    const bool is_venv =
        python->kind == program::EnvironmentKind::venv || python->kind == program::EnvironmentKind::uv;
    std::string doubt = is_venv ? "" : first_unshared({python->executable}, true);
    Strings folders{python->torch->folder};
    for (const std::string& folder : python->path) {
        if (folder == parent_path(python->torch->folder)) {
            break;
        }
        if (folder != python->script_folder && !is_standard_library(folder, *python)) {
            folders.push_back(folder);
        }
    }
    return doubt.empty() ? first_unshared(folders, false) : doubt;
}

std::string SharedFiles::doubt_about_imports(const Job& command,
                                             const std::optional<std::string>& absent) const {
    const program::Interpreter* const python = command.own_interpreter();
    if (python == nullptr) {
        return "";
    }
    const program::Program& program = command.program;
    Strings folders = python->path;
    const bool system_agrees = absent && system_lacks_module(program::top_module(*absent));
    std::erase_if(folders, [&](const std::string& folder) {
        return is_standard_library(folder, *python) ||
               (system_agrees && facts::holds_system_packages(folder));
    });
    folders.push_back(program.directory);
    // Python leaves out of its path what is not there.
    for (const std::string& folder : program.environment(command.unadjusted()).list("PYTHONPATH")) {
        folders.push_back(join_path(program.directory, folder));
    }
    for (const program::Problem& problem : python->script.problems) {
        folders.push_back(join_path(program.directory, problem.place.file));
    }
    const std::string doubt = first_unshared({python->executable}, true);
    return doubt.empty() ? first_unshared(folders, false) : doubt;
}

std::string SharedFiles::doubt_about_libraries(const Job& command, const Strings& searched) const {
    if (!has_nodes_modules(command.unadjusted())) {
        return "the nodes have modules that this host lacks";
    }
    Strings folders;
    for (const std::string& folder : searched) {
        if (!kind_.system->folders.contains(folder)) {
            folders.push_back(folder);
        }
    }
    return first_unshared(folders, false);
}

}  // namespace torch_env::submission
