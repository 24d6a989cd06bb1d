#include "node/cpu_set.hpp"

#include <hwloc.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <memory>
#include <tuple>

namespace torch_env::node {
namespace {

// Linux's largest NR_CPUS. One cpu_set_t holds only 1024.
constexpr int cpu_limit = 8192;

using KernelMask = std::array<cpu_set_t, cpu_limit / CPU_SETSIZE>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;

Bitmap bitmap_of(const CpuSet& cpus) {
    Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    for (const int cpu : cpus) {
        hwloc_bitmap_set(bitmap.get(), cpu);
    }
    return bitmap;
}

std::string printed(const CpuSet& cpus, int (*print)(char*, std::size_t, hwloc_const_bitmap_t)) {
    const Bitmap bitmap = bitmap_of(cpus);
    std::string text(std::max(print(nullptr, 0, bitmap.get()), 0), ' ');
    print(text.data(), text.size() + 1, bitmap.get());
    return text;
}

}  // namespace

CpuSet cpus_of(const hwloc_bitmap_s* bitmap) {
    CpuSet cpus;
    for (int cpu = hwloc_bitmap_first(bitmap), last = hwloc_bitmap_last(bitmap); cpu >= 0 && cpu <= last;
         cpu = hwloc_bitmap_next(bitmap, cpu)) {
        cpus.insert(cpus.end(), cpu);
    }
    return cpus;
}

Result<CpuSet> parse_cpu_list(std::string_view text) {
    CpuSet cpus;
    const Bitmap range = bitmap_of({});
    for (const std::string& item : split(trim(text), ',')) {
        // hwloc would read 010 as octal and "0-" as endless, and would find room for any number.
        Strings ends = split(item, '-', Empty::keep);
        bool sound = ends.size() <= 2;
        for (std::string& end : ends) {
            const long cpu = parse_integer(trim(end)).value_or(cpu_limit);
            sound = sound && cpu < cpu_limit;
            end = std::to_string(cpu);
        }
        if (!sound || hwloc_bitmap_list_sscanf(range.get(), join(ends, "-").c_str()) != 0 ||
            hwloc_bitmap_iszero(range.get()) != 0) {
            return failure(ErrorKind::invalid, "'{}' is not a CPU number or a range such as 0-15", item);
        }
        cpus.merge(cpus_of(range.get()));
    }
    return cpus;
}

std::string cpu_list(const CpuSet& cpus) {
    return printed(cpus, hwloc_bitmap_list_snprintf);
}

std::string cpu_mask(const CpuSet& cpus) {
    // Slurm writes the digits in upper case.
    std::string digits = printed(cpus, hwloc_bitmap_taskset_snprintf).substr(2);
    std::ranges::transform(digits, digits.begin(),
                           [](unsigned char digit) { return static_cast<char>(std::toupper(digit)); });
    return "0x" + digits;
}

CpuSet intersection(const CpuSet& first, const CpuSet& second) {
    const auto& [few, many] =
        first.size() < second.size() ? std::tie(first, second) : std::tie(second, first);
    CpuSet common;
    for (const int cpu : few) {
        if (many.contains(cpu)) {
            common.insert(common.end(), cpu);
        }
    }
    return common;
}

Result<CpuSet> current_cpus() {
    KernelMask mask{};
    if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) {
        return system_failure("sched_getaffinity", errno);
    }
    CpuSet cpus;
    const auto count = static_cast<std::size_t>(CPU_COUNT_S(sizeof mask, mask.data()));
    for (int cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) {
            cpus.insert(cpus.end(), cpu);
        }
    }
    return cpus;
}

Result<void> bind_to(const CpuSet& cpus) {
    KernelMask mask{};
    for (const int cpu : cpus) {
        CPU_SET_S(cpu, sizeof mask, mask.data());
    }
    if (sched_setaffinity(0, sizeof mask, mask.data()) != 0) {
        const int error_number = errno;
        return system_failure(fmt::format("cannot bind to CPUs {}", cpu_list(cpus)), error_number);
    }
    return {};
}

}  // namespace torch_env::node
