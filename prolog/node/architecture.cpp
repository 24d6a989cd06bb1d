#include "node/architecture.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "core/files.hpp"
#include "core/process.hpp"
#include "core/version.hpp"
#include "node/pci.hpp"

namespace torch_env::node {
namespace {

// The number in sm_90a or compute_120.
int level_of(const std::string& name) {
    return Version::parse(name.substr(name.find('_') + 1)).value_or(Version{}).part(0);
}

Support nvidia_support(int gpu, const std::string& target) {
    const int level = level_of(target);
    const bool ptx = target.starts_with("compute_");
    const bool same_family = level / 10 == gpu / 10 && level <= gpu;
    // An `a` target is for that chip alone, and an `f` target for its family.
    const bool fits = target.ends_with('a')           ? level == gpu
                      : ptx && !target.ends_with('f') ? level <= gpu
                                                      : same_family;
    return !fits ? Support::none : ptx ? Support::by_ptx : Support::native;
}

Support amd_support(const std::string& gpu, const std::string& target) {
    if (target.substr(0, target.find(':')) == gpu) {
        return Support::native;
    }
    return contains(target, "generic") || contains(target, "spirv") ? Support::unknown : Support::none;
}

}  // namespace

Support support_for(const std::string& gpu, const Strings& build) {
    if (gpu.empty() || build.empty()) {
        return Support::unknown;
    }
    Support best = Support::none;
    for (const std::string& target : build) {
        best = std::max(
            best, gpu.starts_with("gfx") ? amd_support(gpu, target) : nvidia_support(level_of(gpu), target));
    }
    return best;
}

std::string gfx_name(unsigned major, unsigned minor, unsigned step) {
    std::array<char, 40> text{};
    std::snprintf(text.data(), text.size(), "gfx%u%x%x", major, minor, step);
    return text.data();
}

std::string overridden_gfx(const std::string& version) {
    const Version parts = Version::parse(trim(version)).value_or(Version{});
    return parts.parts.size() == 3 ? gfx_name(parts.part(0), parts.part(1), parts.part(2)) : "";
}

Result<std::map<std::string, std::string>> ask_nvidia_smi(const Environment& environment, Deadline deadline) {
    const auto program = find_program("nvidia-smi", environment, "/");
    if (!program) {
        return failure(ErrorKind::missing, "nvidia-smi is not on PATH");
    }
    const auto outcome = run_process(
        {{*program, "--query-gpu=pci.bus_id,compute_cap", "--format=csv,noheader"}, environment}, deadline);
    if (!outcome) {
        return failure(outcome.error());
    }
    if (!outcome->succeeded()) {
        return failure(outcome->timed_out ? ErrorKind::timeout : ErrorKind::other, "nvidia-smi {}",
                       outcome->ending());
    }
    std::map<std::string, std::string> architectures;
    for (const std::string& line : split_lines(outcome->output)) {
        const Strings columns = split(line, ',');
        if (const auto capability = columns.size() == 2 ? Version::parse(trim(columns[1])) : std::nullopt) {
            architectures[normal_address(columns[0])] =
                fmt::format("sm_{}{}", capability->part(0), capability->part(1));
        }
    }
    return architectures;
}

}  // namespace torch_env::node
