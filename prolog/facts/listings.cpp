#include "facts/listings.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "program/python_line.hpp"

namespace torch_env::facts {
namespace {

constexpr std::string_view system_sites = "/usr/lib*/python3*/*-packages /usr/local/lib*/python3*/*-packages";

Strings modules_in(const std::string& folder) {
    std::set<std::string> names;
    for (const std::string& name : names_in(folder)) {
        if (!name.ends_with("-info") && name != "__pycache__") {
            names.insert(extends_search(name) ? name : name.substr(0, name.find('.')));
        }
    }
    return {names.begin(), names.end()};
}

}  // namespace

Listings list_commands(const Strings& path) {
    Strings folders = split(
        "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/games:/usr/games:/snap/bin",
        ':');
    folders.insert(folders.end(), path.begin(), path.end());
    Listings listings;
    for (const std::string& folder : folders) {
        Strings& names = listings[folder] = names_in(folder);
        std::erase_if(names, [](const std::string& name) { return !program::is_python_command(name); });
    }
    return listings;
}

Listings list_system_packages() {
    Listings listings;
    for (const std::string& pattern : split(system_sites, ' ')) {
        for (const std::string& folder : files_matching(pattern)) {
            listings[folder] = modules_in(folder);
        }
    }
    return listings;
}

bool holds_system_packages(const std::string& folder) {
    return std::ranges::any_of(split(system_sites, ' '), [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), folder.c_str(), FNM_PATHNAME) == 0;
    });
}

bool extends_search(const std::string& name) {
    return name.ends_with(".pth") || name.ends_with(".start") || name.starts_with("sitecustomize");
}

}  // namespace torch_env::facts
