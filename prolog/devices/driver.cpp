#include "devices/driver.hpp"

#include "core/files.hpp"

namespace torch_env::devices {

const Check driver_stub({
    .id = "driver.stub",
    .needs = Needs::driver,
    .text = R"(
The `libcuda.so.1` that would load is the toolkit's stub, which is only for linking. CUDA fails with error 34, although `nvidia-smi` works. For Ascend it is the `libascend_hal.so` in the toolkit's `devlib`.

Take the folder out of LD_LIBRARY_PATH. A build that needs it can have it in LIBRARY_PATH.)",
});

const Check driver_no_library({
    .id = "driver.no-library",
    .needs = Needs::driver,
    .text = R"(
The kernel driver is loaded, and its library is not on the search path: `libcuda.so.1`, or Ascend's `libascend_hal.so`.

It comes with the driver, not with a toolkit. For Ascend, add the driver's `lib64/driver` and `lib64/common` to LD_LIBRARY_PATH. For NVIDIA, tell the administrators.)",
});

Basis library_basis(const DriverFacts& facts) {
    return facts.device.script ? Basis::suspicion : Basis::policy;
}

Finding library_finding(const DriverFacts& facts, const DriverLibrary& library, Finding finding) {
    finding.evidence.insert(
        finding.evidence.begin(),
        {"would_load",
         library.variable.empty() ? library.path : fmt::format("{}  ({})", library.path, library.variable)});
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
                                   : fmt::format("export {}={}", library.variable, shell_quote(rest)),
                      false, fmt::format("that is, without {}", library.entry)}};
    return finding;
}

namespace {

// The program may have a search path of its own, so this is no proof.
Finding no_library(const DriverFacts& facts) {
    const node::Driver& driver = facts.device.inventory.driver;
    Finding finding{driver_no_library, Basis::suspicion, facts.library.error().message};
    if (driver.library_path.empty()) {
        finding.fixes = {avoid_node(facts.device.task)};
        finding.culprit = Culprit::node;
    } else {
        finding.fixes = {{fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                                      shell_quote(driver.library_path))}};
    }
    return finding;
}

Findings check_library(const DriverFacts& facts) {
    Findings findings;
    if (facts.device.runtime != nullptr) {
        return findings;
    }
    if (facts.library) {
        if (facts.library->stub) {
            findings.add(
                library_finding(facts, *facts.library,
                                {driver_stub, library_basis(facts),
                                 fmt::format("the {} that would load is a stub for linking, not the driver",
                                             file_name(facts.library->path))}));
        }
    } else if (facts.library.error().kind != ErrorKind::missing) {
        findings.not_checked.push_back({driver_mismatch, facts.library.error().message});
    } else if (facts.device.inventory.driver.state == node::Driver::State::loaded && !facts.device.script) {
        findings.add(no_library(facts));
    }
    return findings;
}
const Inspection of_library(driver_stub, check_library);

}  // namespace
}  // namespace torch_env::devices
