#include "core/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace torch_env {
namespace {

std::string_view without_trailing_slashes(std::string_view path) {
    while (path.size() > 1 && path.ends_with('/')) {
        path.remove_suffix(1);
    }
    return path;
}

mode_t file_mode(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? status.st_mode : 0;
}

DirectoryEntry::Type entry_type(const dirent& entry) {
    if (entry.d_type == DT_LNK || entry.d_type == DT_UNKNOWN) {
        return DirectoryEntry::Type::unknown;
    }
    return entry.d_type == DT_DIR ? DirectoryEntry::Type::directory : DirectoryEntry::Type::file;
}

}  // namespace

std::string join_path(std::string_view directory, std::string_view name) {
    if (directory.empty() || name.starts_with('/')) {
        return std::string(name);
    }
    return fmt::format("{}{}{}", directory, directory.ends_with('/') ? "" : "/", name);
}

std::string nearest_folder(std::string folder, const std::function<bool(const std::string&)>& passes) {
    for (; folder.starts_with('/'); folder = folder == "/" ? "" : parent_path(folder)) {
        if (passes(folder)) {
            return folder;
        }
    }
    return "";
}

std::string parent_path(std::string_view path) {
    path = without_trailing_slashes(path);
    const std::size_t slash = path.rfind('/');
    if (slash == std::string_view::npos) {
        return ".";
    }
    return std::string(without_trailing_slashes(path.substr(0, slash + 1)));
}

std::string file_name(std::string_view path) {
    path = without_trailing_slashes(path);
    return std::string(path.substr(path.rfind('/') + 1));
}

bool is_inside(std::string_view path, std::string_view directory) {
    directory = without_trailing_slashes(directory);
    return !directory.empty() && path.starts_with(directory) &&
           (path.size() == directory.size() || directory == "/" || path[directory.size()] == '/');
}

bool exists(const std::string& path) {
    return file_mode(path) != 0;
}

bool is_directory(const std::string& path) {
    return S_ISDIR(file_mode(path));
}

bool is_plain_file(const std::string& path) {
    const bool names_descriptor =
        path.starts_with("/dev/std") || is_inside(path, "/dev/fd") || is_inside(path, "/proc");
    return !names_descriptor && S_ISREG(file_mode(path));
}

bool is_executable_file(const std::string& path) {
    return S_ISREG(file_mode(path)) && access(path.c_str(), X_OK) == 0;
}

Result<std::string> real_path(const std::string& path) {
    std::array<char, PATH_MAX> resolved{};
    if (realpath(path.c_str(), resolved.data()) == nullptr) {
        return system_failure(path, errno);
    }
    return resolved.data();
}

Result<std::string> read_link(const std::string& path) {
    std::array<char, PATH_MAX> target{};
    if (readlink(path.c_str(), target.data(), target.size() - 1) < 0) {
        return system_failure(path, errno);
    }
    return target.data();
}

std::string working_directory() {
    std::array<char, PATH_MAX> path{};
    return getcwd(path.data(), path.size()) == nullptr ? "/" : path.data();
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
    if (!file) {
        return system_failure(path, errno);
    }
    return read_descriptor(file.get(), limit).map_error([&path](const Error& error) {
        return Error{error.kind, path + error.message};
    });
}

std::string plain_text(const std::string& path, std::size_t limit) {
    return is_plain_file(path) ? read_file(path, limit).value_or("") : "";
}

Result<std::string> read_whole_file(const std::string& path, std::size_t limit) {
    Result<std::string> text = read_file(path, limit + 1);
    if (text && text->size() > limit) {
        return failure(ErrorKind::invalid, "{} is longer than {} MiB", path, limit >> 20U);
    }
    return text;
}

Result<std::string> read_descriptor(int descriptor, std::size_t limit) {
    std::string content;
    std::array<char, 16384> buffer;
    while (content.size() < limit) {
        const ssize_t count =
            read(descriptor, buffer.data(), std::min(buffer.size(), limit - content.size()));
        if (count == 0) {
            break;
        }
        if (count > 0) {
            content.append(buffer.data(), static_cast<std::size_t>(count));
        } else if (errno != EINTR) {
            return system_failure("", errno);
        }
    }
    return content;
}

bool replace_file(const std::string& path, std::string_view bytes, mode_t mode) {
    std::string draft = join_path(parent_path(path), ".new-XXXXXX");
    const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
    const bool replaced = file && write_all(file.get(), bytes) && fchmod(file.get(), mode) == 0 &&
                          (bytes.empty() || fsync(file.get()) == 0) &&
                          std::rename(draft.c_str(), path.c_str()) == 0;
    if (const int reason = errno; file && !replaced) {
        unlink(draft.c_str());
        errno = reason;
    }
    return replaced;
}

Result<std::vector<DirectoryEntry>> list_directory(const std::string& path) {
    const auto close_directory = [](DIR* open_directory) { closedir(open_directory); };
    const std::unique_ptr<DIR, decltype(close_directory)> directory(opendir(path.c_str()), close_directory);
    if (!directory) {
        return system_failure(path, errno);
    }
    std::vector<DirectoryEntry> entries;
    while (const dirent* entry = readdir(directory.get())) {
        const std::string_view name = entry->d_name;
        if (name != "." && name != "..") {
            entries.push_back({std::string(name), entry_type(*entry)});
        }
    }
    std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return a.name < b.name; });
    return entries;
}

Strings names_in(const std::string& folder) {
    Strings names;
    for (DirectoryEntry& entry : list_directory(folder).value_or(std::vector<DirectoryEntry>{})) {
        names.push_back(std::move(entry.name));
    }
    return names;
}

Strings files_matching(const std::string& pattern) {
    glob_t found{};
    Strings paths;
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
    return paths;
}

std::optional<std::string> find_program(const std::string& name, const Environment& environment,
                                        const std::string& directory) {
    const Strings places =
        contains(name, "/")
            ? Strings{""}
            : split(environment.find("PATH").value_or(std::string(default_path)), ':', Empty::keep);
    for (const std::string& place : places) {
        std::string candidate = join_path(directory, join_path(place, name));
        if (is_executable_file(candidate)) {
            return candidate;
        }
    }
    return std::nullopt;
}

std::string installation_prefix() {
    static const std::string prefix = parent_path(parent_path(read_link("/proc/self/exe").value_or("")));
    return prefix;
}

std::string shared_file(std::string_view relative) {
    return join_path(join_path(installation_prefix(), "share/torch-env"), relative);
}

}  // namespace torch_env
