// A torch build against the driver's age and the GPU's architecture.
#include <algorithm>

#include "devices/nvidia/nvidia.hpp"

namespace torch_env::devices {

const Check driver_too_old({
    .id = "driver.too-old",
    .needs = Needs::driver,
    .another_torch_mends = true,
    .changes_with_driver = true,
    // A script's own Python has been held against the driver, which says more than the profile can.
    .explained_by =
        [](const Finding& own, const Finding& other) {
            return other.id == own.id && other.basis == own.basis && own.cause.package.empty() &&
                   !other.cause.package.empty();
        },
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

namespace {

using Wheel = NvidiaTables::Wheel;

// The number in sm_90a or compute_120.
int level_of(const std::string& name) {
    return Version::of(name.substr(name.find('_') + 1)).part(0);
}

// A newer libcuda from cuda-compat is what counts, not the kernel's module. If the library itself has said
// that it serves a later CUDA than that, it counts as that release's own driver.
std::string driver_version(const NvidiaFacts& facts) {
    const std::string by_files = facts.library && !facts.library->version.empty()
                                     ? facts.library->version
                                     : facts.device.inventory.driver.version;
    const RuntimeAnswer* const runtime = facts.device.runtime;
    std::string newest = by_files;
    for (const auto& [cuda, driver] : facts.tables.own_drivers) {
        if (runtime != nullptr && Version::of(cuda) <= Version::of(runtime->release) &&
            Version::of(driver).part(0) > Version::of(newest).part(0)) {
            newest = driver;
        }
    }
    return newest;
}

// Whatever is unknown counts as new enough.
bool is_older(const std::string& driver, const std::string& wanted) {
    return !driver.empty() && !wanted.empty() && Version::of(driver) < Version::of(wanted);
}

// The official build that runs here and is the least change from the user's torch.
std::optional<Fix> other_build(const NvidiaFacts& facts) {
    const Version release = facts.torch == nullptr ? Version{} : facts.torch->release();
    const Version series = release.series();
    const auto distance = [&](const Wheel& wheel) {
        const Version nearest = std::clamp(series, wheel.first_torch, wheel.last_torch);
        return std::abs((nearest.part(0) - series.part(0)) * 100 + nearest.part(1) - series.part(1));
    };
    const Wheel* best = nullptr;
    for (const Wheel& wheel : facts.tables.wheels) {
        const bool runs =
            !is_older(driver_version(facts), facts.tables.oldest_driver(Version::of(wheel.cuda))) &&
            count_gpus(nvidia_support, facts.gpus, wheel.architectures, Support::none) == 0;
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

std::optional<Finding> check_age(const NvidiaFacts& facts, const Platform& built_for) {
    const std::string driver = driver_version(facts);
    const std::string subject =
        fmt::format("{} CUDA {}", facts.torch == nullptr ? "the profile is for" : "PyTorch is built for",
                    built_for.release);
    const std::string oldest = facts.tables.oldest_driver(built_for.version());
    const std::string own = facts.tables.own_driver(built_for.version());
    const bool only_ptx =
        facts.architectures && !facts.gpus.empty() &&
        count_gpus(nvidia_support, facts.gpus, *facts.architectures, Support::by_ptx) == facts.gpus.size();
    const std::string& needed = only_ptx && !own.empty() ? own : oldest;

    const RuntimeAnswer* const runtime = facts.device.runtime;
    if (runtime != nullptr && Version::of(runtime->release) >= built_for.version()) {
        return std::nullopt;
    }
    if (is_older(driver, needed)) {
        // A libcuda of the user's whose name tells no version may be cuda-compat's.
        const bool may_be_newer =
            facts.library && facts.library->version.empty() && !facts.library->variable.empty();
        Finding finding{
            driver_too_old,
            facts.torch == nullptr || may_be_newer ? Basis::suspicion : Basis::policy,
            fmt::format("{}, which needs driver {} or later, and the node has {}", subject, needed, driver),
            {},
            build_fixes(facts, other_build(facts))};
        finding.cause.package = facts.device.program.kind == program::Kind::python ? "torch" : "";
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

Findings check_build(const NvidiaFacts& facts) {
    Findings findings;
    if (has_wrong_libcuda(facts)) {
        return findings;
    }
    const Platform& built_for = facts.torch == nullptr ? facts.platform : facts.torch->platform;
    if (driver_version(facts).empty()) {
        findings.not_checked.push_back({driver_too_old, "the driver's version cannot be seen"});
    } else if (facts.tables.oldest_driver(built_for.version()).empty()) {
        findings.not_checked.push_back({driver_too_old, "no driver is listed for CUDA " + built_for.release});
    } else if (auto finding = check_age(facts, built_for)) {
        findings.add(std::move(*finding));
    }
    // The suggested build would mend both.
    if (!findings.has_grave()) {
        Findings of_gpus = check_architecture(nvidia_support, facts);
        for (Finding& finding : of_gpus.found) {
            finding.fixes = build_fixes(facts, other_build(facts));
        }
        findings.add(of_gpus);
    }
    return findings;
}
const Inspection of_build(driver_too_old, check_build);

}  // namespace

Support nvidia_support(const std::string& gpu, const std::string& target) {
    const int own = level_of(gpu);
    const int level = level_of(target);
    const bool ptx = target.starts_with("compute_");
    const bool same_family = level / 10 == own / 10 && level <= own;
    // An `a` target is for that chip alone, and an `f` target for its family.
    const bool fits = target.ends_with('a')           ? level == own
                      : ptx && !target.ends_with('f') ? level <= own
                                                      : same_family;
    return !fits ? Support::none : ptx ? Support::by_ptx : Support::native;
}

}  // namespace torch_env::devices
