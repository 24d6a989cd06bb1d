#include "job/nearest_path.hpp"

#include "core/files.hpp"

namespace torch_env {

std::optional<std::string> likely_meant(const std::string& name, const Strings& candidates) {
    // A name with half of its letters blanked out is the bar that a candidate has to pass.
    std::string bar = name;
    bar.replace(0, name.size() / 2 + 1, name.size() / 2 + 1, '\0');
    Strings all{bar};
    all.insert(all.end(), candidates.begin(), candidates.end());
    const std::string nearest = nearest_names(name, all, 1).front();
    return nearest == bar ? std::nullopt : std::optional(nearest);
}

std::string existing_part(std::string path) {
    while (path.starts_with('/') && path != "/" && !exists(path)) {
        path = parent_path(path);
    }
    return path;
}

std::optional<std::string> nearest_path(const std::string& path) {
    std::string found = "/";
    for (const std::string& part : split(path, '/')) {
        std::optional<std::string> name = part;
        if (!exists(join_path(found, part))) {
            Strings names;
            for (const DirectoryEntry& entry :
                 list_directory(found).value_or(std::vector<DirectoryEntry>{})) {
                names.push_back(entry.name);
            }
            name = likely_meant(part, names);
        }
        if (!name) {
            return std::nullopt;
        }
        found = join_path(found, *name);
    }
    return exists(found) ? std::optional(found) : std::nullopt;
}

}  // namespace torch_env
