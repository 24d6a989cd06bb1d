#include "core/result.hpp"

#include <cerrno>
#include <system_error>

namespace torch_env {

tl::unexpected<Error> system_failure(std::string_view subject, int error_number) {
    Cause cause = Cause::other;
    if (error_number == ENOENT || error_number == ENOTDIR) {
        cause = Cause::missing;
    } else if (error_number == EACCES || error_number == EPERM) {
        cause = Cause::denied;
    } else if (error_number == ENOEXEC || error_number == ELOOP || error_number == EISDIR) {
        cause = Cause::invalid;
    }
    return failure(cause, subject, ": ", std::generic_category().message(error_number));
}

}  // namespace torch_env
