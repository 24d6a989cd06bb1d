#include "node/cpu_set.hpp"

#include <sched.h>

#include <cerrno>
#include <tuple>
#include <vector>

namespace torch_env::node {
namespace {

// Linux's largest NR_CPUS. One cpu_set_t holds only 1024.
constexpr int cpu_limit = 8192;

struct KernelMask {
    std::vector<cpu_set_t> words = std::vector<cpu_set_t>(cpu_limit / CPU_SETSIZE);

    std::size_t bytes() const { return words.size() * sizeof(cpu_set_t); }
};

}  // namespace

Result<CpuSet> parse_cpu_list(std::string_view text) {
    CpuSet cpus;
    for (const std::string& item : split(trim(text), ',')) {
        const Strings ends = split(item, '-', Empty::keep);
        const long first = parse_integer(trim(ends.front())).value_or(-1);
        const long last = parse_integer(trim(ends.back())).value_or(-1);
        if (ends.size() > 2 || first < 0 || last < first || last >= cpu_limit) {
            return failure(ErrorKind::invalid, "'{}' is not a CPU number or a range such as 0-15", item);
        }
        for (long cpu = first; cpu <= last; ++cpu) {
            cpus.insert(cpus.end(), static_cast<int>(cpu));
        }
    }
    return cpus;
}

std::string cpu_list(const CpuSet& cpus) {
    Strings ranges;
    for (auto next = cpus.begin(); next != cpus.end();) {
        const int first = *next;
        int last = first;
        while (++next != cpus.end() && *next == last + 1) {
            ++last;
        }
        ranges.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
    }
    return join(ranges, ",");
}

std::string cpu_mask(const CpuSet& cpus) {
    std::vector<unsigned> digits(cpus.empty() ? 1 : *cpus.rbegin() / 4 + 1);
    for (const int cpu : cpus) {
        digits[cpu / 4] |= 1U << (cpu % 4);
    }
    std::string mask = "0x";
    for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
        mask += "0123456789ABCDEF"[*digit];
    }
    return mask;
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
    KernelMask mask;
    if (sched_getaffinity(0, mask.bytes(), mask.words.data()) != 0) {
        return system_failure("sched_getaffinity", errno);
    }
    CpuSet cpus;
    const auto count = static_cast<std::size_t>(CPU_COUNT_S(mask.bytes(), mask.words.data()));
    for (int cpu = 0; cpus.size() < count; ++cpu) {
        if (CPU_ISSET_S(cpu, mask.bytes(), mask.words.data())) {
            cpus.insert(cpus.end(), cpu);
        }
    }
    return cpus;
}

Result<void> bind_to(const CpuSet& cpus) {
    KernelMask mask;
    for (const int cpu : cpus) {
        CPU_SET_S(cpu, mask.bytes(), mask.words.data());
    }
    if (sched_setaffinity(0, mask.bytes(), mask.words.data()) != 0) {
        const int error_number = errno;
        return system_failure(fmt::format("cannot bind to CPUs {}", cpu_list(cpus)), error_number);
    }
    return {};
}

}  // namespace torch_env::node
