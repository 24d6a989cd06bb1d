// The constraints file that holds pip to a wheelhouse's torch.
#pragma once

#include <optional>
#include <string>

#include "wheels/wheelhouse.hpp"

namespace torch_env::wheels {

// The torch that the job's Python has now.
struct Installed {
    Version python;
    std::string version;  // as pip knows it
    bool suits = false;   // it is built for the profile's accelerator
};

// For every Python release, since a job may make its environment later; `wanted.python` is not read.
// Empty if no torch fits any.
std::string constraints_text(const Wheelhouse& house, Wanted wanted, const Pairs& pairs,
                             const std::optional<Installed>& installed);

// pip splits its variables at blanks, so a path goes there as a URL.
std::string file_url(std::string_view path);

}  // namespace torch_env::wheels
