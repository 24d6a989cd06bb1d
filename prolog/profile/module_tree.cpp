#include "profile/module_tree.hpp"

#include <set>

#include "core/files.hpp"

namespace torch_env::profile {
namespace {

// Deeper than any naming scheme, and shallow enough to end a loop of links.
constexpr int depth_limit = 4;

bool is_never_a_module(const std::string& name) {
    return name.starts_with('.') || name.starts_with('#') || name.ends_with('~') || name == "default" ||
           name.ends_with(".bak") || name.ends_with(".orig") || name.ends_with(".swp");
}

}  // namespace

void ModuleTree::walk(const std::string& folder, const std::string& prefix, int depth,
                      std::vector<Modulefile>& found) const {
    using Type = DirectoryEntry::Type;
    constexpr std::string_view lua_suffix = ".lua";
    for (const auto& [name, type] : list_directory(folder).value_or(std::vector<DirectoryEntry>{})) {
        const std::string path = join_path(folder, name);
        if (is_never_a_module(name)) {
            continue;
        }
        if (name.ends_with(lua_suffix)) {
            if (with_lua_files_) {
                found.push_back({prefix + name.substr(0, name.size() - lua_suffix.size()), path});
            }
        } else if (type == Type::file || (type == Type::unknown && !is_directory(path))) {
            found.push_back({prefix + name, path});
        } else if (depth < depth_limit) {
            walk(path, fmt::format("{}{}/", prefix, name), depth + 1, found);
        }
    }
}

std::vector<Modulefile> ModuleTree::modules(const Strings& modulepath) {
    std::vector<Modulefile> visible;
    std::set<std::string_view> seen;
    for (const std::string& folder : modulepath) {
        const auto [listing, is_new] = listed_.try_emplace(folder);
        if (is_new) {
            walk(folder, "", 0, listing->second);
        }
        for (const Modulefile& modulefile : listing->second) {
            if (seen.insert(modulefile.name).second) {
                visible.push_back(modulefile);
            }
        }
    }
    return visible;
}

}  // namespace torch_env::profile
