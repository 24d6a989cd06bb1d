// Files as a line will find them: as they are now, but for what earlier lines may have done.
#include "batch/file_system.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "batch/shell.hpp"
#include "core/files.hpp"
#include "program/activation.hpp"
#include "program/prefix.hpp"
#include "program/shebang.hpp"

namespace torch_env::batch {
namespace {

constexpr std::size_t most_places = 2000;

std::optional<bool> holds_now(char sign, const std::string& path) {
    struct stat status {};
    const bool is_link = sign == 'L' || sign == 'h';
    const bool is_there = (is_link ? lstat(path.c_str(), &status) : stat(path.c_str(), &status)) == 0;
    switch (sign) {
        case 'e':
            return is_there;
        case 'f':
            return S_ISREG(status.st_mode);
        case 'd':
            return S_ISDIR(status.st_mode);
        case 's':
            return status.st_size > 0;
        case 'r':
        case 'w':
        case 'x':
            return access(path.c_str(), sign == 'r' ? R_OK : sign == 'w' ? W_OK : X_OK) == 0;
        default:
            return is_link ? std::optional(S_ISLNK(status.st_mode)) : std::nullopt;
    }
}

bool is_in_view(const Shell& shell, const std::string& path) {
    const Start& start = shell.progress->start;
    const auto holds_it = [&path](const std::string& folder) {
        return folder != "/" && is_inside(path, folder);
    };
    return holds_it(start.directory) || holds_it(shell.progress->own_folder) ||
           (start.on_node ? shell.variables.is_on_node()
                          : shell.progress->at.in_sourced_file || holds_it(start.environment.get("HOME")));
}

// A venv or a conda environment, or a file in its bin folder.
bool is_of_environment(const std::string& path) {
    const std::string prefix = file_name(parent_path(path)) == "bin" ? parent_path(parent_path(path)) : path;
    return program::is_venv(prefix) || program::is_conda_prefix(prefix);
}

// The job may make what it leads to, or the nodes may have that.
bool has_dead_link(std::string path) {
    for (; path.starts_with('/') && !exists(path); path = parent_path(path)) {
        if (read_link(path)) {
            return true;
        }
    }
    return false;
}

bool has_new_mode(const Shell& shell, const std::string& path) {
    const std::set<std::string>& changed = shell.progress->new_modes;
    const std::string real = changed.empty() ? "" : real_path(path).value_or("");
    return !nearest_folder(real, [&changed](const std::string& above) {
                return changed.contains(above);
            }).empty();
}

// Scripts ask Python or pip where a package is, and then patch it: `cp fixed.py $SITE/name/`.
void allow_for_patch(Changes& changes, const Value& path, bool is_one_file) {
    const std::string name = file_name(path.raw());
    const bool is_module = name.ends_with(".py") || (!is_one_file && !contains(name, "."));
    const bool steers_imports = name.ends_with(".pth") || contains(name + '.', ".so.");
    if (!path.raw().starts_with(std::string{Value::gap, '/'}) || !(is_module || steers_imports)) {
        return;
    }
    changes.may_add_modules = changes.may_change_packages = true;
    if (steers_imports || contains(path.raw() + '/', "/torch/")) {
        changes.add_everything();
    }
}

// Returns whether it may bear on code.
bool note_change(Shell& shell, const Value& name, bool is_one_file) {
    const Value path = path_of(shell, name);
    if (name.raw().empty() || path.raw().starts_with("/dev/std") || path.raw() == "/dev/null" ||
        path.raw().starts_with("/dev/fd/")) {
        return false;
    }
    // One file whose name ends we know not how is taken to be data.
    if (is_one_file && path.raw().ends_with(Value::gap)) {
        shell.changes.may_change_data =
            shell.changes.may_change_data || path.hint() != Value::Hint::elsewhere;
        return false;
    }
    shell.changes.add(path);
    if (path.hint() == Value::Hint::elsewhere) {
        return true;
    }
    allow_for_patch(shell.changes, path, is_one_file);
    Progress::LastWrite& last = shell.progress->last_write;
    const auto touches = [&](const std::string& other) {
        if (last.path != path.raw()) {
            last = {path.raw()};
            last.alone.add(path);
        }
        const auto [answer, is_new] = last.touches.try_emplace(other);
        return answer->second = is_new ? last.alone.touches(other) : answer->second;
    };
    for (const std::string& written : shell.files.differences({})) {
        if (shell.files.find(written)->value().raw() != Value::unknown().raw() && touches(written)) {
            shell.files.set(written, Variable::unknown());
        }
    }
    std::erase_if(shell.made, [&](const std::string& folder) {
        const bool is_within = path.raw().starts_with(folder + '/') && !contains(path.raw(), "/..") &&
                               path.raw().find_first_not_of(std::string{'/', '.', Value::gap},
                                                            folder.size()) != std::string::npos;
        return !is_within && touches(folder);
    });
    return true;
}

}  // namespace

Strings interpreter_of(std::string_view head, const std::string& path) {
    const Strings words = program::shebang_words(head, path);
    program::Program ignored;
    return words.empty() ? words : program::strip_prefix(words, ignored).value_or(words);
}

bool is_image_name(const std::string& path) {
    return is_one_of(path.substr(std::min(path.rfind('.'), path.size())),
                     ".sif .simg .img .sqsh .sqf .sqfs .ext3");
}

bool may_be_code(const std::string& path) {
    const std::string name = file_name(path);
    const std::string extension = name.substr(std::min(name.rfind('.'), name.size()));
    return is_one_of(extension,
                     ".py .pyc .pth .so .sh .bash .cfg .env .bashrc .bash_profile .profile .condarc "
                     ".python-version") ||
           contains(name, ".so.") || contains(path, "site-packages") || file_name(parent_path(path)) == "bin";
}

Value path_of(const Shell& shell, const Value& name) {
    // No path leads through a folder that is yet to be made.
    Value folder = shell.directory;
    Value rest = name;
    while ((rest.raw() == ".." || rest.raw().starts_with("../")) && is_made(shell, folder)) {
        folder = parent_path(folder.raw());
        rest = rest.raw().substr(std::min(rest.raw().find_first_not_of('/', 2), rest.raw().size()));
    }
    Value path = name.raw().starts_with('/') || name.raw().starts_with(Value::gap) ? name
                 : folder.raw().ends_with('/')                                     ? folder + rest
                                                                                   : folder + "/" + rest;
    path.spreads = false;
    return path;
}

Found find_on_path(const Shell& shell, const std::string& name) {
    const Variable search = shell.variables.get("PATH");
    const std::string list = search.items.empty() ? std::string(default_path) : search.value().raw();
    for (const std::string& folder : contains(name, "/") ? Strings{""} : split(list, ':', Empty::keep)) {
        const Value path = path_of(shell, join_path(folder, name));
        // Only bash expands a `~` there, so a Python that it finds may not find its own environment.
        const bool is_behind_tilde =
            folder.starts_with("~/") &&
            exists(shell.variables.value("HOME").shown() + folder.substr(1) + '/' + name);
        if (!path.is_known() || is_behind_tilde) {
            return {std::nullopt, Reason::unknown_value};
        }
        if (shell.changes.touches(path.raw()) || may_be_unpacked(shell, "PATH", folder)) {
            return {path.raw(), Reason::changed_files};
        }
        if (is_executable_file(path.raw())) {
            return {path.raw()};
        }
        if (has_new_mode(shell, path.raw()) && is_plain_file(path.raw())) {
            return {path.raw(), Reason::changed_files};
        }
    }
    return {};
}

Value find_sourced(const Shell& shell, const Value& name) {
    const Value search = contains(name.raw(), "/") ? Value() : shell.variables.value("PATH");
    for (const std::string& folder : split(search.raw(), ':')) {
        Value path = path_of(shell, join_path(folder, name.raw()));
        if (!path.is_known() || shell.changes.touches(path.raw()) ||
            (exists(path.raw()) && !is_directory(path.raw()))) {
            return path;
        }
    }
    return path_of(shell, name);
}

bool may_be_unpacked(const Shell& shell, const std::string& variable, const std::string& folder) {
    if (!shell.changes.may_add_files || folder.empty() ||
        contains(shell.progress->start.environment.list(variable), folder)) {
        return false;
    }
    // Start-up files name these whether or not they exist, and the system's own programs put nothing there.
    const std::string path = path_of(shell, folder).raw();
    const std::string home = shell.progress->start.environment.get("HOME");
    const bool is_usual = path == home + "/bin" || path == home + "/.local/bin";
    return !exists(path) && !is_inside(path, "/usr") && (!is_usual || shell.changes.may_add_modules);
}

void note_removal(Shell& shell, const Value& name) {
    note_change(shell, name, true);
    shell.changes.may_remove_files =
        shell.changes.may_remove_files ||
        (!name.is_known() && path_of(shell, name).hint() != Value::Hint::elsewhere);
}

void note_new_mode(Shell& shell, const Value& name, bool may_add_x, bool is_recursive) {
    if (const std::string last = file_name(name.raw()); may_add_x) {
        const bool is_plain = last.find_first_of(std::string{Value::gap, '*', '?', '['}) == std::string::npos;
        shell.progress->names_with_new_mode.insert(is_plain && !is_recursive ? last : "");
    }
    const Value path = path_of(shell, name);
    const std::string known = path.raw().substr(0, path.raw().find(Value::gap));
    const Result<std::string> real =
        real_path(path.is_known()               ? known
                  : name.raw()[0] == Value::gap ? "/"
                                                : known.substr(0, known.rfind('/') + 1));
    if (!real || path.hint() == Value::Hint::elsewhere) {
        return;
    }
    if (may_add_x) {
        shell.progress->new_modes.insert(*real);
    }
    // What is closed to us now cannot be judged.
    if (access(real->c_str(), is_directory(*real) ? R_OK | X_OK : R_OK) != 0) {
        note_write(shell, name);
    }
}

bool may_get_new_mode(const Shell& shell, const std::string& path) {
    const std::set<std::string>& names = shell.progress->names_with_new_mode;
    return names.contains("") || names.contains(file_name(path));
}

void note_write(Shell& shell, const Value& name, bool is_one_file, const Value& origin) {
    if (note_change(shell, name, is_one_file)) {
        log_write(shell, path_of(shell, name), origin);
    }
}

std::string writer_of(const Shell& shell, const std::string& path) {
    return shell.changes.writer_of(path, shell.progress->at.place);
}

const Variable* written_file(const Shell& shell, const std::string& path) {
    return shell.files.find(replace_all(path, "/./", "/"));
}

Result<Value> text_of_script(Shell& shell, const std::string& path, std::size_t limit) {
    const Variable* const written = written_file(shell, path);
    if (written != nullptr && written->items.size() == 1 && !written->items[0].spreads) {
        return written->items[0];
    }
    if (shell.changes.touches(path) || (!exists(path) && may_be_made(shell, path))) {
        return failure(ErrorKind::other, "may be written by {}", writer_of(shell, path));
    }
    rest_on(shell, path);
    if (!exists(path)) {
        return failure(ErrorKind::missing, "does not exist");
    }
    // A pipe is left for the job.
    const Result<std::string> text = is_plain_file(path) ? read_file(path, limit + 1) : failure(Error{});
    if (!text || contains(*text, std::string(1, Value::gap))) {
        return failure(ErrorKind::invalid, "cannot be read as text");
    }
    shell.progress->bytes += text->size() / 8;
    shell.progress->reading.shell_files.insert(path);
    if (text->size() > limit) {
        return failure(ErrorKind::invalid, "is longer than {} MB", limit >> 20U);
    }
    return Value(*text);
}

bool may_be_made(const Shell& shell, const std::string& path) {
    return shell.changes.may_add_files || shell.changes.after_python || shell.changes.touches(path) ||
           has_dead_link(path);
}

std::optional<bool> test_file(Shell& shell, const std::string& sign, const Value& name) {
    const Value whole = path_of(shell, name);
    const std::string& path = whole.raw();
    if (sign.size() != 2 || sign[0] != '-' || !whole.is_known() || shell.changes.touches(path) ||
        (sign == "-x" && has_new_mode(shell, path))) {
        return std::nullopt;
    }
    const std::optional<bool> holds = holds_now(sign[1], name.raw().empty() ? "" : path);
    // The job will rest on an image or an environment that is there, wherever it lies.
    if (holds == true && (is_image_name(path) || is_of_environment(path))) {
        rest_on(shell, path);
        return true;
    }
    const Changes& changes = shell.changes;
    const bool is_code = shell.progress->at.in_sourced_file || may_be_code(path);
    const bool is_still = !changes.may_change_data && !changes.after_python;
    const bool may_be_added = changes.may_add_files || changes.after_python;
    // Data, such as a checkpoint, may come while the job waits.
    const bool is_sure = holds == true ? is_code || is_still
                         : is_code     ? !may_be_added
                                       : is_still && shell.progress->start.on_node;
    if (!name.raw().empty() && (!is_sure || !looks_at(shell, path))) {
        shell.progress->is_doubted_file_missing = !exists(path);
        shell.progress->doubted_file = !exists(path) && !may_be_added && is_in_view(shell, path) ? path : "";
    }
    return holds;
}

bool is_supposed(const Shell& shell, const std::string& path) {
    return is_inside(path, shell.supposed);
}

bool looks_at(const Shell& shell, const std::string& path) {
    const bool is_seen = is_in_view(shell, path) && shell.progress->places.size() < most_places;
    if (is_seen) {
        rest_on(shell, path);
    }
    return is_seen;
}

void rest_on(const Shell& shell, const std::string& path) {
    if (shell.progress->places.insert(path).second) {
        shell.progress->reading.places.push_back(path);
    }
}

}  // namespace torch_env::batch
