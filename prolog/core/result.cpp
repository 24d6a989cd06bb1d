#include "core/result.hpp"

#include <cerrno>
#include <system_error>

namespace torch_env {

tl::unexpected<Error> system_failure(std::string_view subject, int error_number) {
    ErrorKind cause = ErrorKind::other;
    if (error_number == ENOENT || error_number == ENOTDIR) {
        cause = ErrorKind::missing;
    } else if (error_number == EACCES || error_number == EPERM) {
        cause = ErrorKind::denied;
    } else if (error_number == ENOEXEC || error_number == ELOOP || error_number == EISDIR) {
        cause = ErrorKind::invalid;
    }
    return failure(cause, "{}: {}", subject, std::generic_category().message(error_number));
}

}  // namespace torch_env
