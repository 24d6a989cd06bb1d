#include "wheels/pip_settings.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <map>

#include "core/files.hpp"
#include "wheels/pins.hpp"

namespace torch_env::wheels {
namespace {

std::string folder_in(const Environment& environment, std::string_view variable,
                      std::string_view under_home) {
    const std::string named = environment.get(variable);
    return named.starts_with('/') || !environment.get("HOME").starts_with('/')
               ? named
               : join_path(environment.get("HOME"), under_home);
}

// The better first.
Strings constraint_folders(const Environment& environment) {
    const std::string cache = folder_in(environment, "XDG_CACHE_HOME", ".cache");
    const std::string spare = fmt::format("/tmp/torch-env-{}", geteuid());
    return cache.starts_with('/') ? Strings{cache + "/torch-env", spare} : Strings{spare};
}

std::string path_in(const std::string& folder, const std::string& text) {
    return fmt::format("{}/pins-{}.txt", folder, std::hash<std::string>()(text));
}

Result<std::string> save_in(const std::string& folder, const std::string& text) {
    const std::string path = path_in(folder, text);
    if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno == ENOENT) {
        mkdir(parent_path(folder).c_str(), S_IRWXU);
        mkdir(folder.c_str(), S_IRWXU);
    }
    // Whoever owns the folder decides what pip installs.
    if (struct stat status{}; lstat(folder.c_str(), &status) == 0 && status.st_uid != geteuid()) {
        return failure(ErrorKind::denied, "{} belongs to another user", folder);
    }
    if (read_file(path) != text && !replace_file(path, text, S_IRUSR | S_IWUSR)) {
        return system_failure(folder, errno);
    }
    return path;
}

// In pip's order: a later file overrides an earlier one.
Strings configuration_files(const Environment& environment, const std::string& prefix) {
    const std::string named = environment.get("PIP_CONFIG_FILE");
    if (named == "/dev/null") {
        return {};
    }
    Strings files;
    for (const std::string& folder : split(environment.find("XDG_CONFIG_DIRS").value_or("/etc/xdg"), ':')) {
        files.push_back(folder + "/pip/pip.conf");
    }
    files.emplace_back("/etc/pip.conf");
    if (named.empty() || !exists(named)) {
        files.push_back(environment.get("HOME") + "/.pip/pip.conf");
        files.push_back(folder_in(environment, "XDG_CONFIG_HOME", ".config") + "/pip/pip.conf");
    }
    files.insert(files.end(), {prefix + "/pip.conf", named});
    return files;
}

// The `constraint` of each section of an INI file. An indented line continues a value.
void read_constraints(const std::string& text, std::map<std::string, std::string>& by_section) {
    std::string section;
    std::size_t key_indent = std::string::npos;
    std::string* value = nullptr;
    for (const std::string& line : split_lines(text)) {
        const std::string_view content = trim(line);
        const std::size_t indent = line.find_first_not_of(" \t");
        if (content.empty() || content.starts_with('#') || content.starts_with(';')) {
            continue;
        }
        if (indent > key_indent) {
            if (value != nullptr) {
                *value += fmt::format(" {}", content);
            }
        } else if (content.starts_with('[')) {
            section = content.substr(1, content.find(']') - 1);
            key_indent = std::string::npos;
        } else {
            const std::size_t separator = content.find_first_of("=:");
            const std::string key = to_lower(trim(content.substr(0, separator)));
            key_indent = indent;
            value = key == "constraint" || key == "--constraint" ? &by_section[section] : nullptr;
            if (value != nullptr) {
                *value = trim(content.substr(separator + 1));
            }
        }
    }
}

// The variable hides what the files say, so that has to be carried into it.
std::string own_constraints(const Environment& environment, const std::string& prefix) {
    if (std::string set = environment.get("PIP_CONSTRAINT"); !set.empty()) {
        return set;
    }
    std::map<std::string, std::string> by_section;
    for (const std::string& file : configuration_files(environment, prefix)) {
        read_constraints(read_file(file).value_or(""), by_section);
    }
    return by_section[by_section["install"].empty() ? "global" : "install"];
}

// An outer step's file is still there if the user has added to the variable since.
std::string with_file(const std::string& others, const std::string& ours) {
    Strings files = split(others, ' ');
    std::erase_if(files, [](const std::string& file) {
        return file_name(file).starts_with("pins-") && file_name(parent_path(file)).starts_with("torch-env");
    });
    files.push_back(ours);
    return join(files, " ");
}

}  // namespace

Result<std::string> save_constraints(const std::string& text, const Environment& environment) {
    Result<std::string> saved;
    for (const std::string& folder : constraint_folders(environment)) {
        saved = save_in(folder, text);
        if (saved) {
            break;
        }
    }
    return saved;
}

std::string constraints_path(const std::string& text, const Environment& environment) {
    return path_in(constraint_folders(environment).front(), text);
}

void add_constraints(Environment& environment, const std::string& path, const std::string& prefix) {
    const bool has_blank = path.find_first_of(" \t\n") != std::string::npos;
    environment.set("PIP_CONSTRAINT",
                    with_file(own_constraints(environment, prefix), has_blank ? file_url(path) : path));
    if (!has_blank) {
        environment.set("UV_CONSTRAINT", with_file(environment.get("UV_CONSTRAINT"), path));
    }
}

}  // namespace torch_env::wheels
