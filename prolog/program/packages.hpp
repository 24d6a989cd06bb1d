// What the folders and the metadata of installed packages add to the interpreter's answer.
#pragma once

#include "program/interpreter.hpp"

namespace torch_env::program {

// "Typing_Extensions" gives "typing-extensions".
std::string normalise_name(std::string_view name);
// "Jinja2[i18n] >= 3" gives "jinja2".
std::string requirement_name(std::string_view requirement);

// From the name of a .dist-info or .egg-info in `site`.
Distribution read_distribution(const std::string& site, const std::string& entry);

// Fills in Interpreter::backends, and the extensions and unmet requirements of the script's imports.
void inspect_packages(Interpreter& interpreter);

// False only if the metadata of the package, and of all that it requires, has no word of torch. Reads many
// files.
bool may_bring_torch(const Interpreter& interpreter, const Import& import);
// Whether the package, or one that it requires, cannot be installed without torch.
bool requires_torch(const Interpreter& interpreter, const Import& import);

// Of an environment. Usually there is one.
Strings site_folders(const std::string& prefix);

}  // namespace torch_env::program
