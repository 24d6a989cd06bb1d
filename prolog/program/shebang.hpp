// The #! line of a script.
#pragma once

#include <string_view>

#include "core/text.hpp"

namespace torch_env::program {

// Splits on blanks outside quotes, and drops the quotes.
Strings shell_words(std::string_view text);

bool has_shebang(const std::string& path);

// The words that run a file which starts with `head`, less the file's own path; empty if it has no #! line.
// As in the kernel, all after the interpreter is one word, and a carriage return is an ordinary character.
// Sees through the two lines of sh with which pip, uv and conda reach a Python whose path is long.
Strings shebang_words(std::string_view head, const std::string& path);

}  // namespace torch_env::program
