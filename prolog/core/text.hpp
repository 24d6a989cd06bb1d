// Small string operations.
#pragma once

#include <fmt/core.h>

#include "wire/text.hpp"

namespace torch_env {

std::string join(const Strings& parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
bool contains(std::string_view text, std::string_view part);
bool contains(const Strings& list, std::string_view item);
// `words` has spaces between them.
bool is_one_of(std::string_view word, std::string_view words);

void erase_last(Strings& list, std::string_view item);

// Lines of a file as editors save it: a byte order mark is dropped, and CRLF ends a line.
Strings split_lines(std::string_view text);

// UTF-16 that starts with its byte order mark, as UTF-8. None if it is damaged.
std::optional<std::string> from_utf16(std::string bytes);

// One word of a shell command that the user can paste.
std::string shell_quote(std::string_view word);

// Up to `limit` candidates, the closest in spelling first.
Strings nearest_names(std::string_view name, const Strings& candidates, std::size_t limit);

}  // namespace torch_env
