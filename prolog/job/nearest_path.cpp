#include "job/nearest_path.hpp"

#include "core/files.hpp"

#include <algorithm>

namespace torch_env {

Strings names_within(std::size_t edits, const std::string& name, Strings candidates) {
    // This one is just that far away, and as the last it loses every tie.
    const std::string bar = name + std::string(edits, '\n');
    candidates.push_back(bar);
    Strings nearest = nearest_names(name, candidates, 3);
    nearest.erase(std::ranges::find(nearest, bar), nearest.end());
    return nearest;
}

std::optional<std::string> likely_meant(const std::string& name, const Strings& candidates) {
    const Strings nearest = names_within((name.size() + 1) / 2, name, candidates);
    return nearest.empty() ? std::nullopt : std::optional(nearest.front());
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
        const std::optional<std::string> name =
            exists(join_path(found, part)) ? part : likely_meant(part, names_in(found));
        if (!name) {
            return std::nullopt;
        }
        found = join_path(found, *name);
    }
    return exists(found) ? std::optional(found) : std::nullopt;
}

}  // namespace torch_env
