#include "facts/listings.hpp"

#include <fnmatch.h>
#include <glob.h>

#include <algorithm>
#include <set>
#include <span>

#include "core/files.hpp"
#include "program/python_line.hpp"

namespace torch_env::facts {
namespace {

constexpr std::string_view system_sites = "/usr/lib*/python3*/*-packages /usr/local/lib*/python3*/*-packages";

std::vector<DirectoryEntry> entries_in(const std::string& folder) {
    return list_directory(folder).value_or(std::vector<DirectoryEntry>{});
}

Strings modules_in(const std::string& folder) {
    std::set<std::string> names;
    for (const DirectoryEntry& entry : entries_in(folder)) {
        if (!entry.name.ends_with("-info") && entry.name != "__pycache__") {
            names.insert(extends_search(entry.name) ? entry.name
                                                    : entry.name.substr(0, entry.name.find('.')));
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
        Strings names;
        for (const DirectoryEntry& entry : entries_in(folder)) {
            if (program::is_python_command(entry.name)) {
                names.push_back(entry.name);
            }
        }
        listings[folder] = names;
    }
    return listings;
}

Listings list_system_packages() {
    Listings listings;
    for (const std::string& pattern : split(system_sites, ' ')) {
        glob_t found{};
        glob(pattern.c_str(), 0, nullptr, &found);
        for (const char* folder : std::span(found.gl_pathv, found.gl_pathc)) {
            listings[folder] = modules_in(folder);
        }
        globfree(&found);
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
