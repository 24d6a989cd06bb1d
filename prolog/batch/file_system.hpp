// Small questions about files that the reader of scripts and that of task prologs share.
#pragma once

#include <string>

#include "core/result.hpp"
#include "core/text.hpp"

namespace torch_env::batch {

// The words of a script's #! line, past `env` and the like; empty if it has none.
Strings interpreter_of(std::string_view head, const std::string& path);

// Whether its name is that of a container's image or overlay.
bool is_image_name(const std::string& path);

// Whether a file of this name could be imported, loaded or sourced.
bool may_be_code(const std::string& path);

}  // namespace torch_env::batch
