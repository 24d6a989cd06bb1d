#include "profile/purge_guard.hpp"

#include "core/files.hpp"

namespace torch_env::profile::purge_guard {
namespace {

// The instructions: lists of names in _TORCH_ENV_PATHS and _TORCH_ENV_VALUES, and for each name what to
// prepend or to set in _TORCH_ENV_KEEP_<name>.
constexpr std::string_view watched = "_TORCH_ENV_MODULES";
constexpr std::string_view path_names = "_TORCH_ENV_PATHS";
constexpr std::string_view value_names = "_TORCH_ENV_VALUES";
constexpr std::string_view keep = "_TORCH_ENV_KEEP_";
constexpr std::string_view active = "_TORCH_ENV_PURGED";

// The module system's own state, shell functions, and variables by which modulefiles tell what is loaded.
bool is_bookkeeping(std::string_view name) {
    return name.starts_with('_') || name.starts_with("LMOD_") || name.starts_with("MODULE") ||
           name.starts_with("EBROOT") || name.starts_with("EBVERSION") || name.starts_with("EBDEVEL") ||
           name.starts_with("BASH_FUNC_") || name == "LOADEDMODULES" || contains(name, "_FAMILY_") ||
           name.ends_with("_modshare");
}

bool is_search_path(std::string_view name) {
    return name == "PATH" || name == "CPATH" || name == "MANPATH" || name == "PYTHONPATH" ||
           name.ends_with("LIBRARY_PATH") || name.ends_with("INCLUDE_PATH") || name == "PKG_CONFIG_PATH" ||
           name == "CMAKE_PREFIX_PATH" || name.ends_with("_DIRS");
}

}  // namespace

std::string folder() {
    return shared_file("modulefiles/internal");
}

bool is_active(const Environment& environment) {
    return environment.has(active);
}

void instruct(Environment& environment, const Strings& modules, const Environment& before,
              const Environment& after) {
    for (const std::string_view list : {path_names, value_names}) {
        for (const std::string& name : environment.list(list)) {
            environment.unset(fmt::format("{}{}", keep, name));
        }
        environment.unset(list);
    }
    environment.set(watched, join(modules, ":"));
    for (const auto& [name, value] : before.changes_to(after)) {
        if (!value || is_bookkeeping(name)) {
            continue;
        }
        const Strings earlier = before.list(name);
        Strings added = after.list(name);
        std::erase_if(added, [&earlier](const std::string& entry) { return contains(earlier, entry); });
        const bool as_path = is_search_path(name) ||
                             (!earlier.empty() && contains(*value, before.get(name) + ':')) ||
                             (!earlier.empty() && contains(*value, ':' + before.get(name)));
        if (!as_path || !added.empty()) {
            environment.append(as_path ? path_names : value_names, name);
            environment.set(fmt::format("{}{}", keep, name), as_path ? join(added, ":") : *value);
        }
    }
}

void keep_first(Environment& environment, const Strings& library_folders) {
    if (!environment.has(watched)) {
        return;
    }
    for (auto entry = library_folders.rbegin(); entry != library_folders.rend(); ++entry) {
        environment.append(path_names, "LD_LIBRARY_PATH");
        environment.prepend(fmt::format("{}LD_LIBRARY_PATH", keep), *entry);
    }
}

}  // namespace torch_env::profile::purge_guard
