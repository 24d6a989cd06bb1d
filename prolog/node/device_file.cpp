#include "node/device_file.hpp"

#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "core/files.hpp"
#include "node/kernel_files.hpp"

namespace torch_env::node {
namespace {

std::string group_name(const Source& source, gid_t id) {
    if (!source.sysroot.empty()) {
        for (const std::string& line : split_lines(read_value(source.path("/etc/group")))) {
            if (const Strings parts = split(line, ':', Empty::keep);
                parts.size() > 2 && parts[2] == std::to_string(id)) {
                return parts[0];
            }
        }
    }
    const group* entry = getgrgid(id);
    return entry == nullptr ? std::to_string(id) : entry->gr_name;
}

void describe_permissions(const Source& source, DeviceFile& file) {
    struct stat status {};
    if (stat(source.path(file.path).c_str(), &status) != 0) {
        return;
    }
    const unsigned mode = status.st_mode;
    file.mode = fmt::format("{:04o}", mode & 0777U);
    if ((mode & S_IRGRP) != 0 && (mode & S_IWGRP) != 0) {
        file.group = group_name(source, status.st_gid);
    }
}

}  // namespace

DeviceFile probe_device_file(const Source& source, const std::string& path) {
    DeviceFile file{.path = path};
    if (!source.has_files()) {
        return file;
    }
    // Only a regular file that stands for a device can be on a read-only file system.
    if (access(source.path(path).c_str(), R_OK | W_OK) == 0 || errno == EROFS) {
        file.access = Access::granted;
    } else if (errno == EPERM) {
        file.access = Access::confined;
    } else if (errno == EACCES) {
        file.access = Access::denied;
        describe_permissions(source, file);
    } else if (errno == ENOENT && is_directory(source.path("/dev"))) {
        file.access = Access::missing;
    }
    return file;
}

std::string_view access_name(Access access) {
    constexpr std::array names = {"usable", "permission denied", "outside this cgroup", "missing",
                                  "not checked"};
    return names.at(static_cast<std::size_t>(access));
}

}  // namespace torch_env::node
