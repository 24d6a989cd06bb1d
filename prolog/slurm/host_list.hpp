// Between Slurm's lists of hosts and the names in them.
#pragma once

#include <string>
#include <string_view>

#include "core/text.hpp"

namespace torch_env::slurm {

inline constexpr std::size_t most_hosts = 1'000'000;

// "gpu[07-08],r[1-2]n1" gives gpu07, gpu08, r1n1, r2n1.
Strings expand_hosts(std::string_view list, std::size_t limit = most_hosts);

// The reverse, by the number that each name ends with.
std::string compress_hosts(const Strings& names);

// These two cost the same however many names the list stands for.
std::string first_host(std::string_view list);
bool host_list_has(std::string_view list, std::string_view name);

// The device numbers in "0,2-3".
std::vector<int> expand_ranges(std::string_view ranges);

}  // namespace torch_env::slurm
