#include "profile/module_tree.hpp"

#include <algorithm>
#include <set>

#include "core/version.hpp"

namespace torch_env::profile {
namespace {

// Deeper than any naming scheme, and shallow enough to end a loop of links.
constexpr int depth_limit = 4;

bool is_rc_file(const std::string& name) {
    return name == ".modulerc" || name == ".modulerc.lua" || name == ".version";
}

// A dot hides a version. Other such files are the module system's, git's or an editor's.
bool is_never_a_module(const std::string& name) {
    return (name.starts_with('.') && !Version::parse(name.substr(1))) || name.starts_with('#') ||
           name.ends_with('~') || name == "default" || name.ends_with(".bak") || name.ends_with(".orig") ||
           name.ends_with(".swp");
}

}  // namespace

const std::vector<DirectoryEntry>& ModuleTree::entries(const std::string& folder) {
    const auto [listing, is_new] = listed_.try_emplace(folder);
    if (is_new) {
        listing->second = list_directory(folder).value_or(std::vector<DirectoryEntry>{});
    }
    return listing->second;
}

void ModuleTree::walk(Modulefile folder, const NameFilter& filter, std::vector<Modulefile>& found) {
    using Type = DirectoryEntry::Type;
    constexpr std::string_view lua_suffix = ".lua";
    const bool is_new = !listed_.contains(folder.file);
    const std::vector<DirectoryEntry>& listing = entries(folder.file);
    files_listed_ += is_new ? std::ranges::count(listing, Type::file, &DirectoryEntry::type) : 0;
    if (is_new && is_past_limit()) {
        listed_[folder.file].clear();
    }
    for (const DirectoryEntry& entry : listing) {
        if (is_rc_file(entry.name)) {
            folder.rc_files.push_back(join_path(folder.file, entry.name));
        }
    }
    for (const auto& [name, type] : listing) {
        const std::string lower = to_lower(name);
        const bool is_wanted =
            filter.words.empty() ||
            std::ranges::any_of(filter.words, [&](const std::string& word) { return contains(lower, word); });
        if (is_never_a_module(name) || (!is_wanted && !contains(filter.categories, lower))) {
            continue;
        }
        Modulefile inner{folder.name + name, join_path(folder.file, name),
                         folder.is_dotted || name.starts_with('.'), folder.rc_files};
        const bool is_lua = name.ends_with(lua_suffix);
        if (is_lua || type == Type::file || (type == Type::unknown && !is_directory(inner.file))) {
            inner.name.resize(inner.name.size() - (is_lua ? lua_suffix.size() : 0));
            if (is_wanted && (with_lua_files_ || !is_lua)) {
                found.push_back(std::move(inner));
            }
        } else if (std::ranges::count(inner.name, '/') < depth_limit) {
            inner.name += '/';
            const NameFilter everything;
            walk(std::move(inner), is_wanted ? everything : filter, found);
        } else {
            too_deep_ = inner.file;
        }
    }
}

std::string ModuleTree::passed_over() const {
    return too_deep_.empty() ? ""
                             : fmt::format("{}, since a module's name has at most {} levels of folders",
                                           too_deep_, depth_limit);
}

std::vector<Modulefile> ModuleTree::find(const std::string& folder, const NameFilter& filter) {
    std::vector<Modulefile> found;
    walk({.file = folder}, filter, found);
    return found;
}

std::vector<Modulefile> ModuleTree::modules(const Strings& modulepath) {
    std::vector<Modulefile> visible;
    std::set<std::string> seen;
    for (const std::string& folder : modulepath) {
        for (Modulefile& modulefile : find(folder, {})) {
            if (!modulefile.is_dotted && seen.insert(modulefile.name).second) {
                visible.push_back(std::move(modulefile));
            }
        }
    }
    return visible;
}

}  // namespace torch_env::profile
