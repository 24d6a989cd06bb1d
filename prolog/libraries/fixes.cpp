#include "libraries/fixes.hpp"

#include <algorithm>

#include "core/files.hpp"
#include "torch/needs.hpp"

namespace torch_env::libraries {
namespace {

using loader::Library;
using loader::LoadFailure;
using loader::Rule;

// Each trial runs the module command.
constexpr int most_module_trials = 12;

std::string assignment(const std::string& name, const std::string& value) {
    return value.empty() ? "unset " + name : fmt::format("export {}={}", name, shell_quote(value));
}

class Fixer {
  public:
    Fixer(loader::System& system, const LibraryRequest& request, const FixSearch& search)
        : system_(system), request_(request), search_(search) {}

    std::optional<Fix> find(const LoadFailure& failure) {
        std::vector<Library> involved = failure.suspects;
        for (const std::optional<Library>& library : {failure.needed_by, failure.library}) {
            if (library) {
                involved.insert(involved.begin(), *library);
            }
        }
        std::optional<Fix> fix = by_modules({}, failure);
        for (const Library& library : involved) {
            fix = fix ? fix : by_removing(library);
        }
        fix = fix ? fix : by_adding_folders(failure);
        return fix ? fix : by_preloading(failure);
    }

    Strings modules_for(const LoadFailure& failure) {
        return by_modules({}, failure) ? last_tried_ : Strings{};
    }

    std::optional<Fix> by_removing(const Library& library) const {
        Environment environment = search_.environment;
        if (library.place.rule == Rule::preload) {
            Strings kept = split(replace_all(environment.get("LD_PRELOAD"), " ", ":"), ':');
            std::erase(kept, library.place.source);
            environment.set("LD_PRELOAD", join(kept, ":"));
            return offer(environment, assignment("LD_PRELOAD", join(kept, ":")));
        }
        if (library.place.rule != Rule::library_path) {
            return std::nullopt;
        }
        const auto owner = [this](const std::string& path) {
            return request_.modules.owner ? request_.modules.owner(path) : std::nullopt;
        };
        const auto module = owner(library.path);
        const std::string& folder = system_.real(library.place.folder);
        Strings kept = split(environment.get("LD_LIBRARY_PATH"), ':', Empty::keep);
        std::erase_if(kept, [&](const std::string& entry) {
            return system_.real(join_path(request_.program.directory, entry)) == folder ||
                   (module && owner(join_path(entry, file_name(library.path))) == module);
        });
        environment.set("LD_LIBRARY_PATH", join(kept, ":"));
        return offer(environment, module ? "module unload " + shell_quote(*module)
                                         : assignment("LD_LIBRARY_PATH", join(kept, ":")));
    }

  private:
    std::optional<Fix> offer(const Environment& environment, std::string command) const {
        if (search_.attempt(environment)) {
            return std::nullopt;
        }
        return Fix{std::move(command), true, fmt::format("checked: {} with it", search_.success)};
    }

    // One module may only uncover the need for the next: cuda, then gcc, then cudnn.
    std::optional<Fix> by_modules(const Strings& chosen, const LoadFailure& failure) {
        const ModuleAdvisor& modules = request_.modules;
        const std::string kind =
            torch::module_kind_for(file_name(failure.library ? failure.library->path : failure.name));
        const bool beyond_reach = failure.library && !failure.library->from_system() &&
                                  failure.library->place.rule != Rule::library_path &&
                                  failure.library->place.rule != Rule::runpath;
        if (kind.empty() || beyond_reach || contains(kinds_, kind) || !modules.candidates ||
            !modules.try_loading) {
            return std::nullopt;
        }
        const Strings candidates = modules.candidates(kind);
        kinds_.push_back(kind);
        std::optional<Fix> fix;
        for (const std::string& candidate : candidates) {
            if (fix || request_.deadline.passed() || ++trials_ > most_module_trials) {
                break;
            }
            Strings wanted = chosen;
            wanted.push_back(candidate);
            last_tried_ = wanted;
            if (const auto trial = modules.try_loading(wanted)) {
                const auto next = search_.attempt(trial->environment);
                fix = next ? by_modules(wanted, *next) : offer(trial->environment, trial->command);
            }
        }
        kinds_.pop_back();
        return fix;
    }

    Strings copies_of(const LoadFailure& failure) const {
        const std::string name = failure.library && !failure.library->file->soname.empty()
                                     ? failure.library->file->soname
                                     : file_name(failure.name);
        Strings copies;
        for (const std::string& folder : search_.nearby_folders) {
            if (system_.folder(folder).lists(name)) {
                copies.push_back(join_path(folder, name));
            }
        }
        return copies;
    }

    std::optional<Fix> by_adding_folders(const LoadFailure& failure) const {
        Environment environment = search_.environment;
        Strings added;
        for (std::optional<LoadFailure> left = failure; left; left = search_.attempt(environment)) {
            const Strings copies = copies_of(*left);
            if (copies.empty() || contains(added, parent_path(copies.front()))) {
                return std::nullopt;
            }
            added.insert(added.begin(), parent_path(copies.front()));
            environment.prepend("LD_LIBRARY_PATH", added.front());
        }
        return offer(environment, assignment("LD_LIBRARY_PATH", join(added, ":")) +
                                      "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}");
    }

    std::optional<Fix> by_preloading(const LoadFailure& failure) const {
        for (const std::string& copy : copies_of(failure)) {
            Environment environment = search_.environment;
            environment.prepend("LD_PRELOAD", copy);
            if (auto fix = offer(environment, assignment("LD_PRELOAD", environment.get("LD_PRELOAD")))) {
                return fix;
            }
        }
        return std::nullopt;
    }

    loader::System& system_;
    const LibraryRequest& request_;
    const FixSearch& search_;
    Strings kinds_;  // of the modules chosen so far
    Strings last_tried_;
    int trials_ = 0;
};

}  // namespace

std::optional<Fix> find_environment_fix(loader::System& system, const LibraryRequest& request,
                                        const FixSearch& search, const LoadFailure& failure) {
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
    return Fixer(system, request, search).find(failure);
}

Strings find_modules(loader::System& system, const LibraryRequest& request, const FixSearch& search,
                     const LoadFailure& failure) {
    return Fixer(system, request, search).modules_for(failure);
}

std::optional<Fix> find_removal(loader::System& system, const LibraryRequest& request,
                                const FixSearch& search, const Library& library) {
    return Fixer(system, request, search).by_removing(library);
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
