// Jobs copy their code, venv or image to a faster disk. The copy is not there yet, so the original is judged.
//
// One list serves all ways through the script: on a way that makes no copy there is nothing to run.
#include <algorithm>

#include "batch/file_system.hpp"
#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/activation.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_writes = 512;

// Spelled in one way. Empty if where it leads cannot be told from its text.
std::string spelled(const Value& path) {
    Strings parts = split(path.raw(), '/');
    std::erase(parts, ".");
    return contains(parts, "..") ? "" : (path.raw().starts_with('/') ? "/" : "") + join(parts, "/");
}

// A folder that the script fills, and the one that it fills it from.
struct Mirror {
    std::string copy;
    std::string original;

    std::string original_of(const std::string& path) const { return original + path.substr(copy.size()); }
};

// The copy that brings `path`, unless another line may write it too.
std::optional<Mirror> copy_holding(const Progress& progress, const std::string& path) {
    std::optional<Mirror> found;
    for (const auto& [target, origin] : progress.writes) {
        if (is_inside(path, target)) {
            if (found || origin.empty()) {
                return std::nullopt;
            }
            found = {target, origin};
        }
    }
    return found && progress.writes.size() < most_writes && exists(found->original_of(path)) ? found
                                                                                             : std::nullopt;
}

// What else is written into the copy counts as written into the original.
void carry_over(Shell& shell, const Mirror& mirror) {
    for (const auto& [target, origin] : shell.progress->writes) {
        if (is_inside(target, mirror.copy) && origin != mirror.original_of(target)) {
            shell.changes.add(mirror.original_of(target));
        }
    }
}

// A script that is copied alone imports from the folder that it is copied to.
std::optional<Mirror> mirror_of_code(const Progress& progress, const std::string& path) {
    std::optional<Mirror> mirror = copy_holding(progress, path);
    if (!mirror || !is_plain_file(mirror->original)) {
        return mirror;
    }
    const std::string folder = parent_path(mirror->copy);
    const bool is_fresh = !Value(folder).is_known() || !exists(folder);
    return is_fresh && file_name(mirror->copy) == file_name(mirror->original)
               ? std::optional(Mirror{folder, parent_path(mirror->original)})
               : std::nullopt;
}

// Whether a container has the host's paths under their own names, if at all.
bool keeps_paths(const Shell& shell, const Values& words) {
    const auto moves = [&shell](const char* name) {
        const Value binds = shell.variables.passed_on(name).value_or("");
        return !binds.is_known() || contains(binds.raw(), ":");
    };
    const auto is_switch = [](const Value& word) { return is_one_of(word.raw(), "exec --nv --rocm"); };
    const auto image = std::find_if_not(words.begin() + 1, words.end(), is_switch);
    return image != words.end() && words[1].raw() == "exec" && !image->raw().starts_with('-') &&
           std::ranges::none_of(std::array{"APPTAINER_BIND", "APPTAINER_BINDPATH", "SINGULARITY_BIND",
                                           "SINGULARITY_BINDPATH", "APPTAINER_MOUNT", "SINGULARITY_MOUNT"},
                                moves);
}

// Whether it would hide none of an image's own files.
bool can_be_bound(const std::string& folder) {
    return folder.find_first_of(":,") == std::string::npos &&
           !is_one_of(split(folder + "/.", '/').front(), ". usr opt etc");
}

}  // namespace

void log_write(const Shell& shell, const Value& path, const Value& origin) {
    Progress& progress = *shell.progress;
    if (progress.writes.size() >= most_writes || path.raw().size() > longest_path) {
        return;
    }
    const std::string target = spelled(path);
    // What is there already may stay beside what is copied.
    const bool is_copy = !origin.raw().empty() && origin.is_known() && !target.empty() &&
                         exists(origin.raw()) &&
                         (!path.is_known() || !is_directory(target) || is_image_name(target));
    progress.has_copies = progress.has_copies || is_copy;
    progress.writes.emplace(target.empty() ? Value::unknown().raw() : target,
                            is_copy ? program::tidy_path("", origin.raw()) : "");
}

void log_folder(const Shell& shell, const Value& path) {
    if (shell.progress->new_folders.size() < most_writes && path.raw().size() <= longest_path &&
        !(path.is_known() && is_directory(path.raw()))) {
        shell.progress->new_folders.insert(spelled(path));
    }
}

bool is_new_folder(const Shell& shell, const Value& path) {
    const std::string folder = spelled(path);
    return std::ranges::any_of(shell.progress->new_folders,
                               [&folder](const std::string& made) { return is_inside(made, folder); });
}

bool is_among_copies(const Shell& shell, const Value& folder) {
    const std::string path = shell.progress->has_copies ? spelled(folder) : "";
    return !path.empty() && std::ranges::any_of(shell.progress->writes, [&path](const auto& write) {
        return !write.second.empty() && (is_inside(path, write.first) || is_inside(write.first, path));
    });
}

std::optional<std::string> original_of(Shell& shell, const Value& name) {
    const std::string path = shell.progress->has_copies && !name.spreads ? spelled(path_of(shell, name)) : "";
    const std::optional<Mirror> mirror = path.empty() ? std::nullopt : copy_holding(*shell.progress, path);
    if (!mirror) {
        return std::nullopt;
    }
    carry_over(shell, *mirror);
    const std::string original = mirror->original_of(path);
    return shell.changes.touches(original) ? std::nullopt : std::optional(original);
}

void turn_to_originals(Shell& shell, Values& words) {
    if (const auto program = contains(words[0].raw(), "/") ? original_of(shell, words[0]) : std::nullopt) {
        words[0] = *program;
    }
    const std::string directory = spelled(shell.directory);
    const auto script =
        std::ranges::find_if(words, [](const Value& word) { return word.raw().ends_with(".py"); });
    const std::string path = script == words.end() ? directory : spelled(path_of(shell, *script));
    std::optional<Mirror> mirror = mirror_of_code(*shell.progress, path);
    const bool is_container = is_one_of(file_name(words[0].raw()), "apptainer singularity");
    if (mirror && script != words.end() &&
        (!is_container || (keeps_paths(shell, words) && can_be_bound(mirror->original)))) {
        carry_over(shell, *mirror);
        *script = mirror->original_of(path);
        if (is_container) {
            words.insert(words.begin() + 2, "--bind=" + mirror->original);
        }
    }
    if (is_container) {
        return;
    }
    mirror = mirror && is_inside(directory, mirror->copy) ? mirror : copy_holding(*shell.progress, directory);
    if (mirror && is_directory(mirror->original_of(directory))) {
        carry_over(shell, *mirror);
        shell.directory = mirror->original_of(directory);
    }
}

}  // namespace torch_env::batch
