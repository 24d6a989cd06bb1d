// String constants in an ELF file: some facts about a library are recorded nowhere else.
#pragma once

#include <string>
#include <string_view>

#include "core/text.hpp"

namespace torch_env::loader {

// Those in .rodata that start with `prefix`, in file order. The section is streamed, not mapped.
Strings constants_starting_with(const std::string& path, std::string_view prefix);

// The description of the first note in a section, up to its first NUL or 4 KiB. Empty if there is none.
std::string note_text(const std::string& path, std::string_view section_name);

}  // namespace torch_env::loader
