#include "checks/torch.hpp"

#include "core/files.hpp"

namespace torch_env::checks {
namespace {

using torch::Diagnosis;
using torch::Fault;
using torch::Gap;

std::string platform_text(const Platform& platform) {
    const std::string name = platform.stack == Stack::cuda ? "CUDA" : "ROCm";
    return platform.release.empty() ? name : concat(name, ' ', platform.release);
}

Finding mismatch_finding(const Diagnosis& diagnosis, const std::string& package, const torch::Build& build) {
    const loader::LoadFailure& failure = diagnosis.fault.failure;
    Finding finding{.id = "torch.extension",
                    .summary = concat(package, " was built for another PyTorch than ", build.version)};
    if (diagnosis.mismatch != Diagnosis::Mismatch::release) {
        const bool is_new = diagnosis.mismatch == Diagnosis::Mismatch::new_abi;
        finding.id = "torch.extension-abi";
        finding.summary = concat(package, " was built with the ", is_new ? "new" : "old",
                                 " C++ ABI (cxx11abi", is_new ? "TRUE" : "FALSE", "), and PyTorch ",
                                 build.version, " with the ", is_new ? "old" : "new");
    }
    finding.evidence = {{"file", diagnosis.fault.file}};
    if (failure.symbol.empty()) {
        finding.evidence.push_back({"needs", failure.name});
    } else {
        finding.evidence.insert(finding.evidence.end(),
                                {{"needs", symbol_text(failure.symbol)}, {"symbol", failure.symbol}});
    }
    return finding;
}

}  // namespace

std::optional<Finding> check_fit(const torch::Build& build, const Platform& profile) {
    if (profile.stack != Stack::cuda && profile.stack != Stack::rocm) {
        return std::nullopt;
    }
    Finding finding{.basis = Basis::policy, .evidence = {{"torch", build.folder}}};
    const std::string asked = concat(", and the profile is for ", platform_text(profile));
    if (build.platform.stack == Stack::cpu && !build.xpu) {
        finding.id = "torch.cpu-only";
        finding.summary = concat("PyTorch ", build.version, " is a CPU-only build", asked);
        return finding;
    }
    finding.summary = concat("PyTorch ", build.version, " is built for ",
                             build.xpu ? "Intel GPUs" : platform_text(build.platform), asked);
    if (build.platform.stack != profile.stack) {
        finding.id = "torch.platform";
        return finding;
    }
    if (profile.release.empty() || build.platform.version().part(0) == profile.version().part(0)) {
        return std::nullopt;
    }
    // It runs on its own libraries, or else the model finds them missing. Only compiling against it suffers.
    finding.id = "torch.release";
    finding.basis = Basis::advice;
    return finding;
}

Finding gap_finding(const Gap& gap, const torch::Build& build, const Version& python,
                    const loader::Host& host) {
    const std::string torch = build.version.empty() ? "PyTorch" : "PyTorch " + build.version;
    switch (gap.kind) {
        case Gap::Kind::other_python:
            return {.id = "torch.python-version",
                    .summary = concat(torch, " was built for another Python than this ", python.part(0), '.',
                                      python.part(1)),
                    .evidence = {{"file", gap.subject}}};
        case Gap::Kind::other_machine:
            return {.id = "library.architecture",
                    .summary = concat(torch, " was built for another architecture than this node's ",
                                      loader::machine_name(host.machine)),
                    .evidence = {{"file", gap.subject}}};
        case Gap::Kind::no_requirement:
            return {.id = "torch.requirement",
                    .summary = concat(torch, " imports ", gap.subject, ", which is not installed"),
                    .evidence = {{"torch", build.folder}}};
        default:
            return {.id = "torch.incomplete",
                    .summary =
                        concat(torch, " is not completely installed: it has no usable torch/", gap.subject),
                    .evidence = {{"torch", build.folder}}};
    }
}

Finding fault_finding(const Diagnosis& diagnosis, const torch::Build& build, const loader::Host& host,
                      const DescribeLibrary& describe) {
    const Fault& fault = diagnosis.fault;
    const std::string subject = fault.package != nullptr             ? fault.package->name
                                : fault.stage == Fault::Stage::cudnn ? "cuDNN"
                                                                     : "PyTorch";
    Finding finding =
        diagnosis.mismatch != Diagnosis::Mismatch::none
            ? mismatch_finding(diagnosis, subject, build)
            : load_finding({subject, fault.failure, diagnosis.all_missing, diagnosis.hidden, host}, describe);
    if (fault.stage == Fault::Stage::cudnn) {
        finding.id = "library.cudnn";
    }
    if (fault.old_cudnn) {
        finding.summary = concat("PyTorch was built with cuDNN ", fault.failure.version,
                                 ", and the cuDNN it would load is ", fault.old_cudnn->str());
    }
    if (fault.package != nullptr && !fault.package->place.empty()) {
        finding.evidence.push_back({"imported_at", fault.package->place});
    }
    return finding;
}

Finding mixed_finding(const torch::MixedPair& pair, const DescribeLibrary& describe) {
    return {.id = "library.mixed",
            .basis = Basis::suspicion,
            .summary = concat(file_name(pair.kept.path), " would work with the ",
                              file_name(pair.stranger.path), " of another release"),
            .evidence = {{"needed_by", describe(pair.kept)}, {"would_load", describe(pair.stranger)}}};
}

}  // namespace torch_env::checks
