// `srun --export=ALL,NAME=VALUE` replaces no variable that is set, so one of ours must not cost a job its
// value.
#pragma once

#include "core/environment.hpp"

namespace torch_env::nested {

// For each variable of the list that only we have set: the value that srun is to have for it.
Patch exports_hidden_by_us(const std::string& list, const Environment& of_srun);

}  // namespace torch_env::nested
