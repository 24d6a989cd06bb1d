#include "checks/driver.hpp"

#include <algorithm>

#include "checks/device_common.hpp"
#include "checks/driver_build.hpp"
#include "core/files.hpp"

namespace torch_env::checks {
namespace {

// A script can still mend its search path before it starts torch.
Basis library_basis(const DriverFacts& facts) {
    return facts.device.script ? Basis::suspicion : Basis::policy;
}

Finding library_finding(const DriverFacts& facts, const DriverLibrary& library, Finding finding) {
    finding.evidence.insert(
        finding.evidence.begin(),
        {"would_load",
         library.variable.empty() ? library.path : concat(library.path, "  (", library.variable, ')')});
    if (library.variable.empty()) {
        finding.fixes = {avoid_node(facts.device.task)};
        finding.culprit = Culprit::node;
        return finding;
    }
    Environment mended = facts.device.environment;
    mended.set(library.variable,
               replace_all(mended.get(library.variable), library.variable == "LD_PRELOAD" ? " " : ":", ":"));
    mended.remove_entry(library.variable, library.entry);
    const std::string rest = mended.get(library.variable);
    finding.fixes = {{rest.empty() ? "unset " + library.variable
                                   : concat("export ", library.variable, '=', shell_quote(rest)),
                      false, concat("that is, without ", library.entry)}};
    return finding;
}

bool is_consumer_card(const node::Accelerator& gpu) {
    return contains(gpu.model, "GeForce") || contains(gpu.model, "TITAN");
}

std::optional<Finding> check_versions(const DriverFacts& facts, const DriverLibrary& library) {
    const std::string& kernel = facts.device.inventory.driver.version;
    const auto ours = Version::parse(library.version);
    const auto kernels = Version::parse(kernel);
    if (!ours || !kernels || *ours == *kernels) {
        return std::nullopt;
    }
    const std::string versions =
        concat("libcuda ", library.version, " is ", *ours < *kernels ? "older" : "newer",
               " than the node's driver, ", kernel);
    if (*ours < *kernels) {
        return Finding{"driver.mismatch", library_basis(facts), versions + ", so CUDA fails with error 803"};
    }
    if (!facts.gpus.empty() && std::ranges::all_of(facts.gpus, is_consumer_card)) {
        return Finding{"driver.mismatch",
                       library_basis(facts),
                       versions + ", which only data-centre GPUs allow (error 804)",
                       {{"gpu", facts.gpus.front().model}}};
    }
    if (library.variable.empty() && !library.compat) {
        return Finding{"driver.mismatch", Basis::suspicion,
                       versions + ", as after an upgrade with no reboot"};
    }
    return std::nullopt;
}

std::optional<Finding> check_library(const DriverFacts& facts, const DriverLibrary& library) {
    const auto finding = library.stub
                             ? Finding{"driver.stub", library_basis(facts),
                                       concat("the ", file_name(library.path),
                                              " that would load is a stub for linking, not the driver")}
                             : check_versions(facts, library);
    return finding ? std::optional(library_finding(facts, library, *finding)) : std::nullopt;
}

// The program may have a search path of its own, so this is no proof.
Finding no_library(const DriverFacts& facts) {
    const node::Driver& driver = facts.device.inventory.driver;
    Finding finding{"driver.no-library", Basis::suspicion, facts.library.error().message};
    if (driver.folder.empty()) {
        finding.fixes = {avoid_node(facts.device.task)};
        finding.culprit = Culprit::node;
    } else {
        const std::string folders = concat(driver.folder, "/lib64/driver:", driver.folder, "/lib64/common");
        finding.fixes = {{concat("export LD_LIBRARY_PATH=", shell_quote(folders),
                                 "${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")}};
    }
    return finding;
}

void check_side_issues(const DriverFacts& facts, Findings& findings) {
    const node::Driver& driver = facts.device.inventory.driver;
    if (facts.link_stub) {
        findings.add(library_finding(
            facts, *facts.link_stub,
            {"driver.stub-on-path", Basis::suspicion,
             "a stub libcuda.so is on the search path; PyTorch ignores it, but other libraries do not"}));
    }
    if (driver.unified_memory && !driver.unified_memory->may_open() &&
        !facts.device.visibility.visible.empty()) {
        findings.add({"driver.no-uvm",
                      Basis::suspicion,
                      "CUDA needs /dev/nvidia-uvm, and the task cannot open it",
                      {{"file", std::string(node::access_name(driver.unified_memory->access))}},
                      {avoid_node(facts.device.task)},
                      Culprit::node});
    }
}

}  // namespace

Findings check_driver(const DriverFacts& facts) {
    Findings findings;
    if (facts.library) {
        if (auto finding = check_library(facts, *facts.library)) {
            findings.add(std::move(*finding));
            return findings;
        }
    } else if (facts.library.error().cause != Cause::missing) {
        findings.not_checked.push_back({"driver.mismatch", facts.library.error().message});
    } else if (facts.device.inventory.driver.state == node::Driver::State::loaded && !facts.device.script) {
        findings.add(no_library(facts));
    }
    check_side_issues(facts, findings);
    findings.add(check_build(facts));
    return findings;
}

}  // namespace torch_env::checks
