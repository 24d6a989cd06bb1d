#include "libraries/fixes.hpp"

#include "core/files.hpp"
#include "node/vendor.hpp"
#include "torch/forecast.hpp"
#include "torch/needs.hpp"

namespace torch_env::libraries {
namespace {

using loader::Library;
using loader::LoadFailure;
using loader::Rule;

// Whether a folder on LD_LIBRARY_PATH would be searched before the one that it came from.
bool can_be_displaced(const Library& library) {
    return library.from_system() || library.place.rule == Rule::library_path ||
           library.place.rule == Rule::runpath;
}

// Another glibc breaks every program, a driver's library must match the kernel's, and torch's match torch.
bool may_come_from_module(const std::string& name) {
    const std::string stem = name.substr(0, name.find(".so"));
    return name.starts_with("lib") && !torch::is_torch_library(name) && !name.starts_with("libnvidia-") &&
           !is_one_of(stem, "libc libm libdl librt libpthread libutil libresolv libmvec libshm") &&
           std::ranges::none_of(node::all_vendors(), [&](const node::Vendor* vendor) {
               return vendor->driver_library.starts_with(stem + ".so");
           });
}

std::optional<profile::Need> need_of_library(const LoadFailure& failure, const std::string& who) {
    using Kind = LoadFailure::Kind;
    profile::Need need;
    const std::vector<Library> at_fault = failure.library ? std::vector{*failure.library} : failure.suspects;
    for (const Library& library : at_fault) {
        need.files.push_back(library.path);
        if (can_be_displaced(library)) {
            need.libraries.push_back(file_name(library.path));
        }
    }
    if (at_fault.empty() && !contains(failure.name, "/")) {
        need.libraries.push_back(failure.name);
    }
    std::erase_if(need.libraries, std::not_fn(may_come_from_module));
    if (need.libraries.empty() || failure.kind == Kind::address_space) {
        return std::nullopt;
    }
    if (failure.needed_by) {
        need.files.push_back(failure.needed_by->path);
    }
    const std::string libraries = join(need.libraries, " or ");
    const std::string part = failure.kind == Kind::symbol ? failure.symbol : failure.version;
    need.id = part.empty() ? libraries : fmt::format("{} of {}", part, libraries);
    need.why = fmt::format("{} needs {}", who, need.id);
    need.kind = need.libraries.size() == 1 ? torch::module_kind_for(libraries) : "";
    return need;
}

}  // namespace

std::string assignment(const std::string& name, const std::string& value) {
    return value.empty() ? "unset " + name : fmt::format("export {}={}", name, shell_quote(value));
}

Action unloading(const std::string& module) {
    return {"module unload " + shell_quote(module), Action::Kind::load_modules, {module}};
}

std::vector<profile::Need> needs_behind(const LoadFailure& failure, const std::string& who) {
    std::vector<profile::Need> needs;
    if (auto need = need_of_library(failure, who)) {
        needs.push_back(*std::move(need));
    }
    // Failing that, another build of the system's library that asks for it may do without.
    if (const auto& asker = failure.needed_by; asker && asker->from_system()) {
        if (auto need = need_of_library({.name = file_name(asker->path)}, who)) {
            need->id = fmt::format("another {} than the system's", need->id);
            need->why = fmt::format("{} needs {}", who, need->id);
            needs.push_back(*std::move(need));
        }
    }
    return needs;
}

std::optional<Fix> FixSearch::find(const LoadFailure& failure) const {
    if (failure.kind == LoadFailure::Kind::address_space) {
        return Fix{"ulimit -v unlimited", false, "before submitting; or submit with --propagate=NONE"};
    }
    if (failure.kind == LoadFailure::Kind::executable_stack) {
        return Fix{"export GLIBC_TUNABLES=glibc.rtld.execstack=2", false, "or install a newer build"};
    }
    // Another glibc on the search path breaks every program.
    if (failure.version.starts_with("GLIBC_") && failure.library && failure.library->from_system()) {
        return std::nullopt;
    }
    const auto lacks = [this](const Environment& tried) -> std::vector<profile::Need> {
        const std::optional<LoadFailure> left = attempt(tried);
        const auto needs = left ? needs_behind(*left, "the job") : std::vector<profile::Need>{};
        return left && needs.empty() ? std::vector{profile::Need{.id = "what no module gives"}} : needs;
    };
    if (const auto found = needs_behind(failure, "").empty() ? std::nullopt : search_modules(job, lacks)) {
        return checked(found->by_hand);
    }
    std::vector<Library> involved = failure.suspects;
    for (const std::optional<Library>& library : {failure.needed_by, failure.library}) {
        if (library) {
            involved.insert(involved.begin(), *library);
        }
    }
    for (const Library& library : involved) {
        if (auto fix = by_removing(library)) {
            return fix;
        }
    }
    const std::optional<Fix> fix = by_adding_folders(failure);
    return fix ? fix : by_preloading(failure);
}

std::optional<Fix> FixSearch::by_removing(const Library& library) const {
    Environment environment = failing;
    if (library.place.rule == Rule::preload) {
        Strings kept = split(replace_all(environment.get("LD_PRELOAD"), " ", ":"), ':');
        std::erase(kept, library.place.source);
        environment.set("LD_PRELOAD", join(kept, ":"));
        return offer(environment, assignment("LD_PRELOAD", join(kept, ":")));
    }
    if (library.place.rule != Rule::library_path) {
        return std::nullopt;
    }
    const auto module = module_of(job, library.path);
    const std::string& folder = job.system().real(library.place.folder);
    Strings kept = split(environment.get("LD_LIBRARY_PATH"), ':', Empty::keep);
    std::erase_if(kept, [&](const std::string& entry) {
        return job.system().real(join_path(job.program.directory, entry)) == folder ||
               (module && module_of(job, join_path(entry, file_name(library.path))) == module);
    });
    environment.set("LD_LIBRARY_PATH", join(kept, ":"));
    return offer(environment, module ? unloading(*module) : assignment("LD_LIBRARY_PATH", join(kept, ":")));
}

Fix FixSearch::checked(Action action) const {
    Fix fix{std::move(action), true, fmt::format("checked: {} with it", success)};
    // The user's shell does not have the modules that we loaded, and the profile would load them again.
    Strings ours;
    std::string replaced;
    for (const std::string& module : job.loaded) {
        if (contains(job.modules, module)) {
            ours.push_back(shell_quote(module));
            replaced = contains(fix.action.names, module) ? module : replaced;
        }
    }
    if (!replaced.empty()) {
        fix.action = after("module load " + join(ours, " "), fix.action);
        fix.remark += "; then leave out --torch-env, since the profile loads " + replaced;
    }
    return fix;
}

std::optional<Fix> FixSearch::offer(const Environment& environment, Action action) const {
    return attempt(environment) ? std::nullopt : std::optional(checked(std::move(action)));
}

Strings FixSearch::copies_of(const LoadFailure& failure) const {
    const std::string name = failure.library && !failure.library->file->soname.empty()
                                 ? failure.library->file->soname
                                 : file_name(failure.name);
    Strings copies;
    for (const std::string& folder : nearby_folders) {
        if (job.system().folder(folder).lists(name)) {
            copies.push_back(join_path(folder, name));
        }
    }
    return copies;
}

std::optional<Fix> FixSearch::by_adding_folders(const LoadFailure& failure) const {
    Environment environment = failing;
    Strings added;
    for (std::optional<LoadFailure> left = failure; left; left = attempt(environment)) {
        const Strings copies = copies_of(*left);
        if (copies.empty() || contains(added, parent_path(copies.front()))) {
            return std::nullopt;
        }
        added.insert(added.begin(), parent_path(copies.front()));
        environment.prepend("LD_LIBRARY_PATH", added.front());
    }
    return checked(assignment("LD_LIBRARY_PATH", join(added, ":")) + "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
}

std::optional<Fix> FixSearch::by_preloading(const LoadFailure& failure) const {
    for (const std::string& copy : copies_of(failure)) {
        Environment environment = failing;
        environment.prepend("LD_PRELOAD", copy);
        if (auto fix = offer(environment, assignment("LD_PRELOAD", environment.get("LD_PRELOAD")))) {
            return fix;
        }
    }
    return std::nullopt;
}

Strings folders_near(loader::System& system, const program::Interpreter& interpreter,
                     const Environment& environment) {
    Strings folders;
    for (const std::string& entry : interpreter.path) {
        const std::string nvidia = join_path(entry, "nvidia");
        for (const std::string& wheel :
             system.folder(entry).lists("nvidia") ? system.folder(nvidia).names : Strings{}) {
            folders.push_back(fmt::format("{}/{}/lib", nvidia, wheel));
        }
        if (system.folder(entry).lists("cusparselt")) {
            folders.push_back(join_path(entry, "cusparselt/lib"));
        }
    }
    if (const std::string toolkit = environment.get("CUDA_HOME"); !toolkit.empty()) {
        folders.insert(folders.end(), {toolkit + "/lib64", toolkit + "/extras/CUPTI/lib64"});
    }
    if (interpreter.base_prefix != "/usr") {
        folders.push_back(join_path(interpreter.base_prefix, "lib"));
    }
    return folders;
}

}  // namespace torch_env::libraries
