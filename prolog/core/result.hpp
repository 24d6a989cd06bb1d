// A value, or the reason why it could not be had.
#pragma once

#include <string>
#include <tl/expected.hpp>

#include "core/text.hpp"

namespace torch_env {

enum class ErrorKind { missing, denied, invalid, timeout, other };

struct Error {
    ErrorKind kind = ErrorKind::other;
    std::string message;  // a clause for the user, naming the file or value concerned
};

template <class T>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> failure(ErrorKind kind, std::string message) {
    return tl::unexpected<Error>(Error{kind, std::move(message)});
}

template <class First, class... Rest>
tl::unexpected<Error> failure(ErrorKind kind, fmt::format_string<const First&, const Rest&...> text,
                              const First& first, const Rest&... rest) {
    return tl::unexpected<Error>(Error{kind, fmt::format(text, first, rest...)});
}

// Passes another result's error on.
inline tl::unexpected<Error> failure(Error error) {
    return tl::unexpected<Error>(std::move(error));
}

// "SUBJECT: No such file or directory", of the kind that the errno value implies.
tl::unexpected<Error> system_failure(std::string_view subject, int error_number);

}  // namespace torch_env
