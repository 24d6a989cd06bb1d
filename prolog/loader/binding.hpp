// Whether a file's undefined symbols can be bound.
#pragma once

#include <optional>
#include <vector>

#include "loader/symbol_table.hpp"
#include "loader/system.hpp"

namespace torch_env::loader {

// The first reference that ld.so would fail on while loading `file`. Any provider in `scope` will do, so its
// order affects only the time taken.
std::optional<SymbolReference> first_unbound(System& system, const ElfFile& file,
                                             std::vector<const ElfFile*> scope, bool lazy);

}  // namespace torch_env::loader
