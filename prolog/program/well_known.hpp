// Packages that many jobs use. Such a name is no module of the user's, and only an installer brings it.
#pragma once

#include <string_view>

namespace torch_env::program {

// By its normalised name on PyPI: one that neither is torch nor needs it.
bool is_known_without_torch(std::string_view distribution);

// By the name that is imported.
bool is_well_known_module(std::string_view name);

}  // namespace torch_env::program
