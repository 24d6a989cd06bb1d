#include "core/private_folder.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace torch_env {

std::optional<std::string> private_folder(std::string_view purpose) {
    const std::string folder = fmt::format("/tmp/torch-env-{}-{}", purpose, geteuid());
    mkdir(folder.c_str(), S_IRWXU);
    struct stat status {};
    const bool is_private = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                            status.st_uid == geteuid() && (status.st_mode & ACCESSPERMS) == S_IRWXU &&
                            access(folder.c_str(), W_OK) == 0;
    return is_private ? std::optional(folder) : std::nullopt;
}

}  // namespace torch_env
