// Those of this folder's checks whose findings a container gives another meaning.
#pragma once

#include "core/check.hpp"

namespace torch_env::packages {

extern const Check python_user_site;
extern const Check script_missing;
extern const Check script_syntax;

}  // namespace torch_env::packages
