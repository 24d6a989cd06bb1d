#include "checks/ascend.hpp"

#include <algorithm>

#include "checks/device_common.hpp"
#include "program/install.hpp"

namespace torch_env::checks {
namespace {

using torch::NpuBackend;

// 1.8.1.rc2 and 1.8.1rc2+git0a1b are one release.
std::string plain(const std::string& version) {
    return replace_all(to_lower(version.substr(0, version.find('+'))), ".rc", "rc");
}

Version release_of(const std::string& version) {
    return Version::parse(version).value_or(Version{});
}

// A patch or a preview of a release, 8.0.RC2.2 or 8.0.RC3.alpha003, goes with what the release does.
const Strings* matched_with(const std::string& cann, const node::AscendTables& tables) {
    const Strings* matched = nullptr;
    for (const auto& [release, versions] : tables.torch_npu_by_cann) {
        matched = (to_lower(cann) + '.').starts_with(to_lower(release) + '.') ? &versions : matched;
    }
    return matched;
}

// The torch_npu that goes with this CANN and this torch.
std::optional<std::string> partner_of(const Version& torch, const Strings* matched) {
    std::optional<std::string> partner;
    for (const std::string& version : matched == nullptr ? Strings{} : *matched) {
        partner = release_of(version) == torch ? version : partner;
    }
    return partner;
}

// Without --no-deps, pip would look for the torch+cpu that torch_npu pins on an index that lacks it.
Fix install_backend(const AscendPackages& packages, const std::string& version) {
    return {program::pip_install_command(packages.interpreter, {{"torch-npu==" + version}}) + " --no-deps"};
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
std::string cann_of(const std::string& torch_npu, const node::AscendTables& tables) {
    std::string newest;
    for (const auto& [cann, versions] : tables.torch_npu_by_cann) {
        if (std::ranges::count(versions, plain(torch_npu), plain) > 0 &&
            (newest.empty() || release_of(cann) > release_of(newest))) {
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
    Finding finding{"ascend.no-torch-npu",
                    Basis::policy,
                    "PyTorch needs torch_npu to use an NPU, and it is not installed",
                    {{"python", packages.interpreter.executable}, {"torch", packages.torch.version}}};
    const auto partner = partner_of(release, matched);
    if (partner || matched == nullptr || matched->empty()) {
        finding.fixes = {install_backend(packages, partner.value_or(release.str() + ".*"))};
    } else {
        finding.fixes = {
            {concat(install_cpu_torch(packages.interpreter, packages.cpu_index, release_of(matched->back()))
                        .command,
                    " && ", install_backend(packages, matched->back()).command),
             false, "the newest pair for this CANN"}};
    }
    return finding;
}

// At most one finding, since one reinstall of torch mends them all.
std::optional<Finding> check_pair(const AscendPackages& packages, const NpuBackend& npu,
                                  const node::AscendTables& tables) {
    const torch::Build& torch = packages.torch;
    const Version wanted = release_of(npu.version);
    const Version present = torch.release();
    const auto finding = [&](const char* id, Basis basis, std::string summary) {
        return Finding{id,
                       basis,
                       std::move(summary),
                       {{"torch", concat(torch.version, "  ", torch.folder)},
                        {"torch_npu", concat(npu.version, "  ", npu.folder)}},
                       {install_cpu_torch(packages.interpreter, packages.cpu_index, wanted)}};
    };
    const std::string versions =
        concat("torch_npu ", npu.version, " is built for torch ", wanted.str(), ", not ", present.str());
    if (wanted.part(0) != present.part(0) || wanted.part(1) != present.part(1)) {
        return finding("ascend.torch-version", Basis::policy, versions);
    }
    const bool wants_cpu_build = torch.platform.stack != Stack::cpu && wanted >= tables.needs_cpu_torch_from;
    if (wants_cpu_build && packages.torch_finds_gpu) {
        return finding("ascend.torch-build", Basis::policy,
                       concat("torch_npu will not load, since this ", torch.platform.profile_name(),
                              " build of PyTorch finds a GPU"));
    }
    if (packages.torch_cxx11_abi && npu.cxx11_abi && *packages.torch_cxx11_abi != *npu.cxx11_abi) {
        Finding abi =
            finding("ascend.cxx11-abi", Basis::policy,
                    concat("torch is built with _GLIBCXX_USE_CXX11_ABI=", *packages.torch_cxx11_abi ? 1 : 0,
                           " and torch_npu with ", *npu.cxx11_abi ? 1 : 0));
        abi.fixes.front().remark =
            "the official builds of the two match; else rebuild torch_npu against this torch";
        return abi;
    }
    if (wanted != present) {
        return finding("ascend.torch-version", Basis::suspicion, versions);
    }
    if (torch.debug != npu.debug) {
        Finding debug =
            finding("ascend.debug-build", Basis::suspicion,
                    torch.debug ? "torch is a debug build, and torch_npu does not say that it is one"
                                : "torch_npu is a debug build, and torch is not");
        debug.fixes = torch.debug ? debug.fixes : std::vector{install_backend(packages, plain(npu.version))};
        return debug;
    }
    if (wants_cpu_build) {
        return finding(
            "ascend.torch-build", Basis::advice,
            "torch_npu is made for the CPU build of PyTorch; this one serves while the task has no GPU");
    }
    return std::nullopt;
}

void check_cann_pairing(const AscendPackages& packages, const NpuBackend& npu, const node::Cann& cann,
                        const node::AscendTables& tables, Findings& findings) {
    const Strings* matched = matched_with(cann.version, tables);
    if (matched != nullptr && std::ranges::count(*matched, plain(npu.version), plain) > 0) {
        return;
    }
    const std::string own = cann_of(npu.version, tables);
    if (matched == nullptr || own.empty()) {
        const std::string unlisted = matched == nullptr ? "CANN " + cann.version : "torch_npu " + npu.version;
        findings.not_checked.push_back(
            {"ascend.cann-version", unlisted + " is not in the table of matched releases"});
        return;
    }
    Finding finding{"ascend.cann-version",
                    Basis::suspicion,
                    concat("torch_npu ", npu.version, " was released for CANN ", own, ", not ", cann.version),
                    {},
                    {choose_cann(own)}};
    if (const auto partner = partner_of(release_of(npu.version), matched)) {
        finding.fixes.push_back(install_backend(packages, *partner));
    }
    findings.add(std::move(finding));
}

void check_toolkit(const node::Cann& cann, const Environment& environment, Findings& findings) {
    if (const std::string& variable = cann.broken_variable; !variable.empty()) {
        const bool home_is_sound = variable != "ASCEND_HOME_PATH";
        findings.add({"ascend.toolkit",
                      Basis::policy,
                      concat("torch_npu stops unless ", variable, " names a folder that exists"),
                      {{"variable", environment.has(variable)
                                        ? concat(variable, '=', shell_quote(environment.get(variable)))
                                        : variable + " is not set"}},
                      {home_is_sound ? Fix{concat("export ", variable, '=', shell_quote(cann.home + "/opp"))}
                                     : Fix{"unset ASCEND_HOME_PATH", false, "the profile then sets it"}}});
    } else if (!cann.missing_parts.empty()) {
        findings.add({"ascend.toolkit",
                      Basis::suspicion,
                      concat("torch_npu looks for CANN's ", join(cann.missing_parts, " and "),
                             ", which this toolkit lacks"),
                      {{"toolkit", cann.home}},
                      {{"torch-env list", false, "choose a whole toolkit"}},
                      Culprit::site});
    }
}

void check_compiler(const AscendPackages& packages, const node::Cann& cann, const node::AscendTables& tables,
                    Findings& findings) {
    if (!packages.finds_compiler) {
        findings.add({"ascend.compiler-packages",
                      Basis::suspicion,
                      "CANN's operator compiler, tbe, is not on the path of the job's Python",
                      {},
                      {{concat("export PYTHONPATH=${PYTHONPATH:+$PYTHONPATH:}",
                               shell_quote(cann.home + "/python/site-packages")),
                        false, "add to this variable, and never replace it"}}});
        return;
    }
    const program::Distribution* numpy = packages.interpreter.distribution("numpy");
    const Version release = release_of(cann.version);
    // An older torch needs NumPy 1 itself, and package.numpy says so.
    if (numpy != nullptr && release_of(numpy->version).part(0) >= 2 &&
        packages.torch.release() >= Version{{2, 3}} && !release.parts.empty() &&
        Version{{release.part(0), release.part(1)}} <= tables.last_without_numpy2) {
        findings.add(
            {"ascend.numpy",
             Basis::suspicion,
             concat("the operator compiler of CANN ", cann.version, " needs NumPy 1, not ", numpy->version),
             {},
             {{program::install_command(packages.interpreter, {{"numpy<2"}})}}});
    }
    Strings missing = tables.compiler_packages;
    std::erase_if(
        missing, [&](const std::string& name) { return packages.interpreter.distribution(name) != nullptr; });
    if (!missing.empty()) {
        findings.add(
            {"ascend.compiler-packages",
             Basis::suspicion,
             concat("CANN's operator compiler runs in the job's Python, which lacks ", join(missing, ", ")),
             {},
             {{program::install_command(packages.interpreter, {missing})}}});
    }
}

}  // namespace

bool is_npu_mismatch(const Finding& finding) {
    return finding.id.starts_with("torch.extension") && finding.summary.starts_with("torch_npu ");
}

// torch_npu has no source package, and pins a torch+cpu that PyPI lacks, so the usual fixes would fail.
void mend_npu_load(Finding& finding, const program::Interpreter& interpreter, const std::string& cpu_index,
                   const node::AscendTables& tables) {
    const program::Distribution* npu = interpreter.distribution("torch-npu");
    if (npu == nullptr || !finding.summary.starts_with("torch_npu ")) {
        return;
    }
    if (is_npu_mismatch(finding)) {
        finding.fixes = {install_cpu_torch(interpreter, cpu_index, release_of(npu->version))};
    } else if (finding.fixes.empty() && contains(finding.summary, "libascend_hal")) {
        finding.fixes = {
            {gres_option(Stack::cann), false, "it comes with the driver, on a node that has NPUs"}};
    } else if (finding.fixes.empty() && (finding.id == "library.missing" || finding.id == "library.symbol")) {
        finding.fixes = {choose_cann(cann_of(npu->version, tables))};
    }
}

Finding no_cann(const Platform& platform) {
    return {"ascend.toolkit",
            Basis::suspicion,
            concat("no module or set_env.sh provides CANN ", platform.release,
                   ", and torch_npu cannot load without one"),
            {},
            {{"torch-env list", false, "choose a CANN that the site has, or source your own set_env.sh"}}};
}

Findings check_ascend_packages(const AscendPackages& packages, const node::Cann& cann,
                               const Environment& environment, const node::AscendTables& tables) {
    Findings findings;
    if (!packages.torch_npu) {
        // Before 1.8.1 the NPU code was patched into torch itself.
        if (packages.torch.release() >= Version{{1, 8, 1}}) {
            findings.add(no_backend(packages, matched_with(cann.version, tables)));
        }
        return findings;
    }
    if (auto finding = check_pair(packages, *packages.torch_npu, tables)) {
        findings.add(std::move(*finding));
    }
    check_cann_pairing(packages, *packages.torch_npu, cann, tables, findings);
    check_toolkit(cann, environment, findings);
    if (cann.has_python_compiler) {
        check_compiler(packages, cann, tables, findings);
    }
    return findings;
}

}  // namespace torch_env::checks
