#include "devices/driver_build.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "devices/driver.hpp"
#include "node/architecture.hpp"

namespace torch_env::devices {

const Check driver_too_old({
    .id = "driver.too-old",
    .needs = Needs::driver,
    .another_torch_mends = true,
    .changes_with_driver = true,
    .text = R"(
PyTorch is built for a CUDA that this driver cannot run. It would report that the driver is too old, or train on the CPU.

Any CUDA 11 runs on driver 450.80.02 or later, any CUDA 12 on 525, and any CUDA 13 on 580. A newer libcuda from cuda-compat counts in place of the kernel's driver. No cuda module changes the driver: install the build that the report names, or use other nodes. Where the job's PyTorch is not known, the profile's release is judged, as a warning.)",
});

const Check driver_minor_version({
    .id = "driver.minor-version",
    .needs = Needs::driver,
    .text = R"(
The driver is older than this CUDA release, but of the same major version. PyTorch's compiled kernels run. Code that the driver must compile from this release's PTX does not.

Nothing needs doing unless the job fails with "the provided PTX was compiled with an unsupported toolchain".)",
});

const Check driver_architecture({
    .id = "driver.architecture",
    .needs = Needs::driver,
    .changes_with_device_choice = true,
    .text = R"(
This build of PyTorch has no code for the GPU. `torch.cuda.is_available()` is true, and the first kernel fails with "no kernel image is available", or on AMD with hipErrorNoBinaryForGpu.

The list is read from the build's own `libtorch_python.so`. Code for sm_80 runs on sm_86 and sm_89, and PTX runs on any later GPU. On AMD the gfx target must match, and HSA_OVERRIDE_GFX_VERSION is respected. Install the build that the report names, or choose other GPUs with `--constraint`.)",
});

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
    return Fix{facts.replace_torch(platform, release).action, false,
               fmt::format("then use {}; no module can mend this", option)};
}

std::vector<Fix> build_fixes(const DriverFacts& facts) {
    std::vector<Fix> fixes;
    if (const auto fix = other_build(facts)) {
        fixes.push_back(*fix);
    }
    if (facts.device.task.in_job() || fixes.empty()) {
        fixes.push_back({{"sinfo -o '%P %G %f'", Action::Kind::find_nodes},
                         false,
                         "find other nodes, and choose them with --partition or --constraint"});
    }
    return fixes;
}

std::optional<Finding> check_age(const DriverFacts& facts) {
    const Platform& built_for = facts.torch == nullptr ? facts.platform : facts.torch->platform;
    const std::string driver = driver_version(facts);
    const std::string subject =
        fmt::format("{} CUDA {}", facts.torch == nullptr ? "the profile is for" : "PyTorch is built for",
                    built_for.release);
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
            driver_too_old,
            facts.torch == nullptr || may_be_newer ? Basis::suspicion : Basis::policy,
            fmt::format("{}, which needs driver {} or later, and the node has {}", subject, needed, driver),
            {},
            build_fixes(facts)};
        if (facts.torch != nullptr) {
            finding.evidence.push_back(
                {"torch", fmt::format("{}  {}", facts.torch->version, facts.torch->folder)});
        }
        if (!is_older(driver, oldest)) {
            finding.evidence.push_back(
                {"because", "for this GPU the build has only PTX, which the driver must compile"});
        }
        return finding;
    }
    if (is_older(driver, own)) {
        return Finding{
            driver_minor_version, Basis::advice,
            fmt::format("{}; driver {} runs it, but compiling its PTX would need {}", subject, driver, own)};
    }
    return std::nullopt;
}

void check_architecture(const DriverFacts& facts, Findings& findings) {
    if (facts.torch == nullptr || facts.gpus.empty()) {
        return;
    }
    if (!facts.architectures) {
        const Error& error = facts.architectures.error();
        findings.not_checked.push_back(
            {driver_architecture, error.message, error.kind != ErrorKind::timeout});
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
        findings.add(
            {driver_architecture,
             all && !may_pose ? Basis::policy : Basis::suspicion,
             fmt::format("PyTorch {} has no code for {}{}", facts.torch->version,
                         all ? "this GPU, " : "one of the GPUs, ", gpu->architecture),
             {{"gpu", gpu->model.empty() ? gpu->name() : fmt::format("{} at {}", gpu->model, gpu->name())},
              {"built_for", join(build, " ")}},
             build_fixes(facts)});
    } else if (count_gpus(facts, build, Support::unknown) > 0) {
        findings.not_checked.push_back({driver_architecture, "the GPU's architecture is not known"});
    }
}

}  // namespace

Findings check_build(const DriverFacts& facts) {
    Findings findings;
    if (facts.platform.stack == Stack::cuda) {
        const Platform& built_for = facts.torch == nullptr ? facts.platform : facts.torch->platform;
        if (driver_version(facts).empty()) {
            findings.not_checked.push_back({driver_too_old, "the driver's version cannot be seen"});
        } else if (facts.tables.oldest_driver(built_for.version()).empty()) {
            findings.not_checked.push_back(
                {driver_too_old, "no driver is listed for CUDA " + built_for.release});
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

}  // namespace torch_env::devices
