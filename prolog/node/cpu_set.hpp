// Sets of CPUs, numbered as the operating system numbers them.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "core/result.hpp"

struct hwloc_bitmap_s;

namespace torch_env::node {

using CpuSet = std::set<int>;

CpuSet cpus_of(const hwloc_bitmap_s* bitmap);

// "0-3,8"
Result<CpuSet> parse_cpu_list(std::string_view text);
std::string cpu_list(const CpuSet& cpus);
// "0x10F"
std::string cpu_mask(const CpuSet& cpus);

CpuSet intersection(const CpuSet& first, const CpuSet& second);

// The CPUs that this thread may run on. Its children and whatever it execs inherit them.
Result<CpuSet> current_cpus();
Result<void> bind_to(const CpuSet& cpus);

}  // namespace torch_env::node
