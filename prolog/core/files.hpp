// Paths and small reads. Each function that touches the file system makes one path lookup unless it says
// otherwise, since lookups are what a shared file system charges for.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/environment.hpp"
#include "core/result.hpp"
#include "wire/descriptor.hpp"

namespace torch_env {

// Text operations only. An absolute `name` replaces `directory`.
std::string join_path(std::string_view directory, std::string_view name);
std::string parent_path(std::string_view path);
// The nearest of `folder` and those above it that passes; else empty.
std::string nearest_folder(std::string folder, const std::function<bool(const std::string&)>& passes);
std::string file_name(std::string_view path);
bool is_inside(std::string_view path, std::string_view directory);

bool exists(const std::string& path);
bool is_directory(const std::string& path);
bool is_executable_file(const std::string& path);
// Not a pipe, a device or a name for a descriptor: reading those would take their content from the job.
bool is_plain_file(const std::string& path);

// One lookup per component.
Result<std::string> real_path(const std::string& path);
Result<std::string> read_link(const std::string& path);
std::string working_directory();

// At most the first `limit` bytes. Never waits on a FIFO.
Result<std::string> read_file(const std::string& path, std::size_t limit = std::size_t{16} << 20U);
// The same for a path that a job names. Empty unless it is a plain file that can be read. Two lookups.
std::string plain_text(const std::string& path, std::size_t limit = std::size_t{16} << 20U);
// A longer file is an error, which names the limit.
Result<std::string> read_whole_file(const std::string& path, std::size_t limit = std::size_t{16} << 20U);
Result<std::string> read_descriptor(int descriptor, std::size_t limit);
// A reader sees the old file or the new one, never a part. On failure, errno says why.
bool replace_file(const std::string& path, std::string_view bytes, mode_t mode);

struct DirectoryEntry {
    enum class Type { file, directory, unknown };  // unknown: a link, or the file system does not say
    std::string name;
    Type type = Type::unknown;
};

// Sorted by name, without "." and "..".
Result<std::vector<DirectoryEntry>> list_directory(const std::string& path);

// The same names alone; none if the folder cannot be listed.
Strings names_in(const std::string& folder);
// As the shell finds them.
Strings files_matching(const std::string& pattern);

// The file that a shell started in `directory` would run for `name`. One lookup per PATH entry.
std::optional<std::string> find_program(const std::string& name, const Environment& environment,
                                        const std::string& directory);

// P, for the running P/bin/torch-env.
std::string installation_prefix();
// A file under P/share/torch-env.
std::string shared_file(std::string_view relative);

}  // namespace torch_env
