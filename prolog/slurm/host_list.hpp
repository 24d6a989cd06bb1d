// Between Slurm's lists of hosts and the names in them.
#pragma once

#include <string>
#include <string_view>

#include "core/text.hpp"

namespace torch_env::slurm {

// "gpu[07-08],r[1-2]n1" gives gpu07, gpu08, r1n1, r2n1. It stops at a million names.
Strings expand_hosts(std::string_view list);

// The reverse, by the number that each name ends with.
std::string compress_hosts(const Strings& names);

}  // namespace torch_env::slurm
