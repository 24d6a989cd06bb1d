// `torch-env run` as a line of a job script: how a job gets its modules where there is no plugin.
#pragma once

#include <optional>

#include "core/environment.hpp"

namespace torch_env::program {

// Where the reading of a script notes, for the command, the profile that such a line gives it.
inline constexpr std::string_view profile_of_line = "_TORCH_ENV_PROFILE_OF_LINE";

struct OwnRun {
    std::string profile;
    Strings command;
};

// Nothing for any other line, nor for one with an option that changes the verdict.
std::optional<OwnRun> read_own_run(const Strings& words);

}  // namespace torch_env::program
