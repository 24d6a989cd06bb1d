#include "checks/driver_build.hpp"

#include <algorithm>

#include "node/architecture.hpp"

namespace torch_env::checks {
namespace {

using node::Support;
using Wheel = node::NvidiaTables::Wheel;

Version version_of(const std::string& text) {
    return Version::parse(text).value_or(Version{});
}

// A newer libcuda from cuda-compat is what counts, not the kernel's module.
std::string driver_version(const DriverFacts& facts) {
    return facts.library && !facts.library->version.empty() ? facts.library->version
                                                            : facts.device.inventory.driver.version;
}

// Whatever is unknown counts as new enough.
bool is_older(const std::string& driver, const std::string& wanted) {
    return !driver.empty() && !wanted.empty() && version_of(driver) < version_of(wanted);
}

std::size_t count_gpus(const DriverFacts& facts, const Strings& build, Support support) {
    return std::ranges::count_if(facts.gpus, [&](const node::Accelerator& gpu) {
        return node::support_for(gpu.architecture, build) == support;
    });
}

// The official build that runs here and is the least change from the user's torch.
std::optional<Fix> other_build(const DriverFacts& facts) {
    const Version release = facts.torch == nullptr ? Version{} : facts.torch->release();
    const Version series{{release.part(0), release.part(1)}};
    const auto distance = [&](const Wheel& wheel) {
        const Version nearest = std::clamp(series, wheel.first_torch, wheel.last_torch);
        return std::abs((nearest.part(0) - series.part(0)) * 100 + nearest.part(1) - series.part(1));
    };
    const Wheel* best = nullptr;
    for (const Wheel& wheel : facts.tables.wheels) {
        const bool runs =
            !is_older(driver_version(facts), facts.tables.oldest_driver(version_of(wheel.cuda))) &&
            count_gpus(facts, wheel.architectures, Support::none) == 0;
        if (runs && (best == nullptr || distance(wheel) <= distance(*best))) {
            best = &wheel;
        }
    }
    if (best == nullptr) {
        return std::nullopt;
    }
    const Platform platform{Stack::cuda, best->cuda};
    const std::string option = "--torch-env=" + platform.profile_name();
    if (facts.torch == nullptr) {
        return Fix{option, false, "with a PyTorch built for it; no module can change the driver"};
    }
    return Fix{facts.replace_torch(platform, release).command, false,
               concat("then use ", option, "; no module can mend this")};
}

std::vector<Fix> build_fixes(const DriverFacts& facts) {
    std::vector<Fix> fixes;
    if (const auto fix = other_build(facts)) {
        fixes.push_back(*fix);
    }
    if (facts.device.task.in_job() || fixes.empty()) {
        fixes.push_back({"sinfo -o '%P %G %f'", false,
                         "find other nodes, and choose them with --partition or --constraint"});
    }
    return fixes;
}

std::optional<Finding> check_age(const DriverFacts& facts) {
    const Platform& built_for = facts.torch == nullptr ? facts.platform : facts.torch->platform;
    const std::string driver = driver_version(facts);
    const std::string subject = concat(facts.torch == nullptr ? "the profile is for" : "PyTorch is built for",
                                       " CUDA ", built_for.release);
    const std::string oldest = facts.tables.oldest_driver(built_for.version());
    const std::string own = facts.tables.own_driver(built_for.version());
    const bool only_ptx = facts.architectures && !facts.gpus.empty() &&
                          count_gpus(facts, *facts.architectures, Support::by_ptx) == facts.gpus.size();
    const std::string& needed = only_ptx && !own.empty() ? own : oldest;

    if (is_older(driver, needed)) {
        // A libcuda of the user's whose name tells no version may be cuda-compat's.
        const bool may_be_newer =
            facts.library && facts.library->version.empty() && !facts.library->variable.empty();
        Finding finding{
            "driver.too-old",
            facts.torch == nullptr || may_be_newer ? Basis::suspicion : Basis::policy,
            concat(subject, ", which needs driver ", needed, " or later, and the node has ", driver),
            {},
            build_fixes(facts)};
        if (facts.torch != nullptr) {
            finding.evidence.push_back({"torch", concat(facts.torch->version, "  ", facts.torch->folder)});
        }
        if (!is_older(driver, oldest)) {
            finding.evidence.push_back(
                {"because", "for this GPU the build has only PTX, which the driver must compile"});
        }
        return finding;
    }
    if (is_older(driver, own)) {
        return Finding{
            "driver.minor-version", Basis::advice,
            concat(subject, "; driver ", driver, " runs it, but compiling its PTX would need ", own)};
    }
    return std::nullopt;
}

void check_architecture(const DriverFacts& facts, Findings& findings) {
    if (facts.torch == nullptr || facts.gpus.empty()) {
        return;
    }
    if (!facts.architectures) {
        const Error& error = facts.architectures.error();
        findings.not_checked.push_back({"driver.architecture", error.message, error.cause != Cause::timeout});
        return;
    }
    const Strings& build = *facts.architectures;
    const auto gpu = std::ranges::find_if(facts.gpus, [&](const node::Accelerator& candidate) {
        return node::support_for(candidate.architecture, build) == Support::none;
    });
    if (gpu != facts.gpus.end()) {
        const bool all = count_gpus(facts, build, Support::none) == facts.gpus.size();
        const bool may_pose =
            facts.platform.stack == Stack::rocm && facts.device.may_set("HSA_OVERRIDE_GFX_VERSION");
        findings.add({"driver.architecture",
                      all && !may_pose ? Basis::policy : Basis::suspicion,
                      concat("PyTorch ", facts.torch->version, " has no code for ",
                             all ? "this GPU, " : "one of the GPUs, ", gpu->architecture),
                      {{"gpu", gpu->model.empty() ? gpu->name() : concat(gpu->model, " at ", gpu->name())},
                       {"built_for", join(build, " ")}},
                      build_fixes(facts)});
    } else if (count_gpus(facts, build, Support::unknown) > 0) {
        findings.not_checked.push_back({"driver.architecture", "the GPU's architecture is not known"});
    }
}

}  // namespace

Findings check_build(const DriverFacts& facts) {
    Findings findings;
    if (facts.platform.stack == Stack::cuda) {
        const Platform& built_for = facts.torch == nullptr ? facts.platform : facts.torch->platform;
        if (driver_version(facts).empty()) {
            findings.not_checked.push_back({"driver.too-old", "the driver's version cannot be seen"});
        } else if (facts.tables.oldest_driver(built_for.version()).empty()) {
            findings.not_checked.push_back(
                {"driver.too-old", "no driver is listed for CUDA " + built_for.release});
        } else if (auto finding = check_age(facts)) {
            findings.add(std::move(*finding));
        }
    }
    // The suggested build would mend both.
    if (findings.found.empty() || findings.found.front().basis != Basis::policy) {
        check_architecture(facts, findings);
    }
    return findings;
}

}  // namespace torch_env::checks
