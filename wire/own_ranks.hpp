// What --torch-dist has set for a task is noted, so that the jobs that the task submits can go without.
#pragma once

namespace torch_env::protocol {

// NAME=VALUE, with spaces between.
inline constexpr const char* own_ranks_variable = "_TORCH_ENV_RANKS";

}  // namespace torch_env::protocol
