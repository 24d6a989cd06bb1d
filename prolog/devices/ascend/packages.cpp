// Whether torch, torch_npu and CANN are of matched releases.
#include <algorithm>

#include "devices/ascend/ascend.hpp"
#include "program/install.hpp"

namespace torch_env::devices {
namespace {

// The checks of libraries have found that torch_npu was built for another torch.
bool is_npu_mismatch(const Finding& finding) {
    return finding.cause.kind == Cause::Kind::other_torch && finding.cause.package == "torch_npu";
}

bool is_symptom_of_mismatch(const Finding& /*own*/, const Finding& other) {
    return is_npu_mismatch(other);
}

}  // namespace

const Check ascend_no_torch_npu({
    .id = "ascend.no-torch-npu",
    .needs = Needs::toolkit,
    .another_torch_mends = true,
    .text = R"(
The profile is for Ascend, and the job's Python has PyTorch but not torch_npu, through which alone it reaches an NPU.

Install the torch_npu that the report names. Its version starts with torch's, and its `.postN` goes with a CANN release.)",
});

const Check ascend_torch_version({
    .id = "ascend.torch-version",
    .needs = Needs::toolkit,
    .another_torch_mends = true,
    .explained_by = is_symptom_of_mismatch,
    .text = R"(
torch_npu is built for one release of torch, and another is installed. Usually pip upgraded torch for some other package. The import fails with an undefined symbol.

Install the torch that torch_npu's version starts with. A difference in the third number alone is a warning.)",
});

const Check ascend_torch_build({
    .id = "ascend.torch-build",
    .needs = Needs::toolkit,
    .another_torch_mends = true,
    .text = R"(
From 2.5.1 on, torch_npu stops with "Two accelerators cannot be used at the same time" if PyTorch is a CUDA or ROCm build and finds a GPU. On x86-64, a plain `pip install torch` gives the CUDA build. Where the task has no GPU that build works, and this is only a note.

Install the CPU build of the same release.)",
});

const Check ascend_cxx11_abi({
    .id = "ascend.cxx11-abi",
    .needs = Needs::toolkit,
    .explained_by = is_symptom_of_mismatch,
    .text = R"(
torch and torch_npu were compiled with different values of `_GLIBCXX_USE_CXX11_ABI`, so their C++ symbols do not match.

Use the official builds of both, or compile torch_npu against this torch. conda-forge's torch has the new ABI in releases for which PyPI's has the old.)",
});

const Check ascend_debug_build({
    .id = "ascend.debug-build",
    .needs = Needs::toolkit,
    .text = R"(
One of torch and torch_npu is a debug build, and the other is not. The two kinds can disagree on the layout of their objects.

Use release builds of both, or compile both with `DEBUG=1`.)",
});

const Check ascend_cann_version({
    .id = "ascend.cann-version",
    .needs = Needs::toolkit,
    .another_torch_mends = true,
    .text = R"(
Huawei released this torch_npu for another CANN. Other pairs often work, so this is a warning; one that does not fails on a missing CANN symbol or operator.

Choose the profile, or install the torch_npu, that the report names.)",
});

namespace {

using torch::NpuBackend;

// 1.8.1.rc2 and 1.8.1rc2+git0a1b are one release.
std::string plain(const std::string& version) {
    return replace_all(to_lower(version.substr(0, version.find('+'))), ".rc", "rc");
}

// A patch or a preview of a release, 8.0.RC2.2 or 8.0.RC3.alpha003, goes with what the release does.
const Strings* matched_with(const std::string& cann, const AscendTables& tables) {
    const Strings* matched = nullptr;
    for (const auto& [release, versions] : tables.torch_npu_by_cann) {
        if ((to_lower(cann) + '.').starts_with(to_lower(release) + '.')) {
            matched = &versions;
        }
    }
    return matched;
}

// The torch_npu that goes with this CANN and this torch.
std::optional<std::string> partner_of(const Version& torch, const Strings* matched) {
    std::optional<std::string> partner;
    for (const std::string& version : matched == nullptr ? Strings{} : *matched) {
        if (Version::of(version) == torch) {
            partner = version;
        }
    }
    return partner;
}

// Without --no-deps, pip would look for the torch+cpu that torch_npu pins on an index that lacks it.
Fix install_backend(const AscendPackages& packages, const std::string& version) {
    return {program::pip_install_command(packages.interpreter, {{"torch-npu==" + version, "--no-deps"}})};
}

Fix install_cpu_torch(const program::Interpreter& interpreter, const std::string& index,
                      const Version& release) {
    Strings requirements{"torch==" + release.str()};
    for (const char* companion : {"torchvision", "torchaudio"}) {
        if (interpreter.distribution(companion) != nullptr) {
            requirements.emplace_back(companion);
        }
    }
    return {program::pip_install_command(interpreter, {requirements, index, true})};
}

// The CANN that a torch_npu was released for; empty if it is not listed.
std::string cann_of(const std::string& torch_npu, const AscendTables& tables) {
    std::string newest;
    for (const auto& [cann, versions] : tables.torch_npu_by_cann) {
        if (std::ranges::count(versions, plain(torch_npu), plain) > 0 &&
            (newest.empty() || Version::of(cann) > Version::of(newest))) {
            newest = cann;
        }
    }
    return newest;
}

Fix choose_cann(const std::string& release) {
    return release.empty()
               ? Fix{"torch-env list", false, "choose the CANN that this torch_npu was released for"}
               : Fix{"--torch-env=" + Platform{Stack::cann, release}.profile_name(), false,
                     "if the site has it"};
}

Finding no_backend(const AscendPackages& packages, const Strings* matched) {
    const Version release = packages.torch.release();
    Finding finding{ascend_no_torch_npu,
                    Basis::policy,
                    "PyTorch needs torch_npu to use an NPU, and it is not installed",
                    {{"python", packages.interpreter.executable}, {"torch", packages.torch.version}}};
    const auto partner = partner_of(release, matched);
    if (partner || matched == nullptr || matched->empty()) {
        finding.fixes = {install_backend(packages, partner.value_or(release.str() + ".*"))};
    } else {
        finding.fixes = {
            {after(install_cpu_torch(packages.interpreter, packages.cpu_index, Version::of(matched->back()))
                       .action.command,
                   install_backend(packages, matched->back()).action),
             false, "the newest pair for this CANN"}};
    }
    return finding;
}

// At most one finding, since one reinstall of torch mends them all.
std::optional<Finding> check_pair(const AscendPackages& packages, const NpuBackend& npu) {
    const torch::Build& torch = packages.torch;
    const Version wanted = Version::of(npu.version);
    const Version present = torch.release();
    const auto finding = [&](const Check& id, Basis basis, std::string summary) {
        return Finding{id,
                       basis,
                       std::move(summary),
                       {{"torch", fmt::format("{}  {}", torch.version, torch.folder)},
                        {"torch_npu", fmt::format("{}  {}", npu.version, npu.folder)}},
                       {install_cpu_torch(packages.interpreter, packages.cpu_index, wanted)}};
    };
    const std::string versions =
        fmt::format("torch_npu {} is built for torch {}, not {}", npu.version, wanted.str(), present.str());
    if (wanted.series() != present.series()) {
        return finding(ascend_torch_version, Basis::policy, versions);
    }
    const bool wants_cpu_build =
        torch.platform.stack != Stack::cpu && wanted >= packages.tables.needs_cpu_torch_from;
    if (wants_cpu_build && packages.torch_finds_gpu) {
        return finding(ascend_torch_build, Basis::policy,
                       fmt::format("torch_npu will not load, since this {} build of PyTorch finds a GPU",
                                   torch.platform.profile_name()));
    }
    if (packages.torch_cxx11_abi && npu.cxx11_abi && *packages.torch_cxx11_abi != *npu.cxx11_abi) {
        Finding abi =
            finding(ascend_cxx11_abi, Basis::policy,
                    fmt::format("torch is built with _GLIBCXX_USE_CXX11_ABI={} and torch_npu with {}",
                                *packages.torch_cxx11_abi ? 1 : 0, *npu.cxx11_abi ? 1 : 0));
        abi.fixes.front().remark =
            "the official builds of the two match; else rebuild torch_npu against this torch";
        return abi;
    }
    if (wanted != present) {
        return finding(ascend_torch_version, Basis::suspicion, versions);
    }
    if (torch.debug != npu.debug) {
        Finding debug =
            finding(ascend_debug_build, Basis::suspicion,
                    torch.debug ? "torch is a debug build, and torch_npu does not say that it is one"
                                : "torch_npu is a debug build, and torch is not");
        if (!torch.debug) {
            debug.fixes = {install_backend(packages, plain(npu.version))};
        }
        return debug;
    }
    if (wants_cpu_build) {
        return finding(
            ascend_torch_build, Basis::advice,
            "torch_npu is made for the CPU build of PyTorch; this one serves while the task has no GPU");
    }
    return std::nullopt;
}

void check_cann_pairing(const AscendPackages& packages, const NpuBackend& npu, Findings& findings) {
    const Cann& cann = packages.cann;
    const AscendTables& tables = packages.tables;
    const Strings* matched = matched_with(cann.version, tables);
    if (matched != nullptr && std::ranges::count(*matched, plain(npu.version), plain) > 0) {
        return;
    }
    const std::string own = cann_of(npu.version, tables);
    if (matched == nullptr || own.empty()) {
        const std::string unlisted = matched == nullptr ? "CANN " + cann.version : "torch_npu " + npu.version;
        findings.not_checked.push_back(
            {ascend_cann_version, unlisted + " is not in the table of matched releases"});
        return;
    }
    Finding finding{
        ascend_cann_version,
        Basis::suspicion,
        fmt::format("torch_npu {} was released for CANN {}, not {}", npu.version, own, cann.version),
        {},
        {choose_cann(own)}};
    if (const auto partner = partner_of(Version::of(npu.version), matched)) {
        finding.fixes.push_back(install_backend(packages, *partner));
    }
    findings.add(std::move(finding));
}

Findings check_releases(const AscendPackages& packages) {
    Findings findings;
    if (!packages.torch_npu) {
        // Before 1.8.1 the NPU code was patched into torch itself.
        if (packages.torch.release() >= Version{{1, 8, 1}}) {
            findings.add(no_backend(packages, matched_with(packages.cann.version, packages.tables)));
        }
        return findings;
    }
    if (auto finding = check_pair(packages, *packages.torch_npu)) {
        findings.add(std::move(*finding));
    }
    check_cann_pairing(packages, *packages.torch_npu, findings);
    return findings;
}
const Inspection of_releases(ascend_cann_version, check_releases);

}  // namespace

// torch_npu has no source package, and pins a torch+cpu that PyPI lacks, so the usual fixes would fail.
void mend_npu_load(Finding& finding, const program::Interpreter& interpreter, const std::string& cpu_index,
                   const AscendTables& tables) {
    const program::Distribution* npu = interpreter.distribution("torch-npu");
    if (npu == nullptr || finding.cause.package != "torch_npu") {
        return;
    }
    if (is_npu_mismatch(finding)) {
        finding.fixes = {install_cpu_torch(interpreter, cpu_index, Version::of(npu->version))};
    } else if (finding.fixes.empty() && finding.cause.needs.starts_with("libascend_hal")) {
        finding.fixes = {
            {gres_option(Stack::cann), false, "it comes with the driver, on a node that has NPUs"}};
    } else if (finding.fixes.empty() && (finding.cause.kind == Cause::Kind::no_library ||
                                         finding.cause.kind == Cause::Kind::no_symbol)) {
        finding.fixes = {choose_cann(cann_of(npu->version, tables))};
    }
}

}  // namespace torch_env::devices
