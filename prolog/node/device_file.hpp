// Whether this process may use a file in /dev.
#pragma once

#include <string>

#include "node/source.hpp"

namespace torch_env::node {

// In the order of the names in access_name.
enum class Access {
    granted,
    denied,    // by the file's owner, group and mode
    confined,  // by the device cgroup
    missing,
    unknown,
};

struct DeviceFile {
    std::string path;  // as the node names it, without the sysroot
    Access access = Access::unknown;
    std::string group;  // when denied: the group that may use it, if one may
    std::string mode;   // when denied: "0660"

    bool may_open() const { return access == Access::granted || access == Access::unknown; }
};

// Uses access(2), which honours the device cgroup and, unlike open, does not wake the device.
DeviceFile probe_device_file(const Source& source, const std::string& path);

std::string_view access_name(Access access);

}  // namespace torch_env::node
