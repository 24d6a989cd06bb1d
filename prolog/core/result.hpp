// A value, or the reason why it could not be had.
#pragma once

#include <string>
#include <tl/expected.hpp>

#include "core/text.hpp"

namespace torch_env {

enum class Cause { missing, denied, invalid, timeout, other };

struct Error {
    Cause cause = Cause::other;
    std::string message;  // a clause for the user, naming the file or value concerned
};

template <class T>
using Result = tl::expected<T, Error>;

template <class... Parts>
tl::unexpected<Error> failure(Cause cause, const Parts&... parts) {
    return tl::unexpected<Error>(Error{cause, concat(parts...)});
}

// Passes another result's error on.
inline tl::unexpected<Error> failure(Error error) {
    return tl::unexpected<Error>(std::move(error));
}

// "SUBJECT: No such file or directory", with the cause that the errno value implies.
tl::unexpected<Error> system_failure(std::string_view subject, int error_number);

}  // namespace torch_env
