// Keeps tokens and passwords out of text that quotes what another program said.
#pragma once

#include "core/environment.hpp"

namespace torch_env {

// Writes $NAME for the value of each variable whose name suggests a secret.
std::string without_secrets(std::string text, const Environment& environment);

}  // namespace torch_env
