#include "devices/driver.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "core/files.hpp"
#include "devices/device_common.hpp"
#include "devices/driver_build.hpp"

namespace torch_env::devices {

const Check driver_stub({
    .id = "driver.stub",
    .needs = Needs::driver,
    .text = R"(
The `libcuda.so.1` that would load is the toolkit's stub, which is only for linking. CUDA fails with error 34, although `nvidia-smi` works. For Ascend it is the `libascend_hal.so` in the toolkit's `devlib`.

Take the folder out of LD_LIBRARY_PATH. A build that needs it can have it in LIBRARY_PATH.)",
});

const Check driver_stub_on_path({
    .id = "driver.stub-on-path",
    .needs = Needs::driver,
    .text = R"(
A stub named `libcuda.so` is on the search path. PyTorch asks for `libcuda.so.1` and is not affected, but a library that opens the short name gets the stub.

Take the `stubs` folder out of LD_LIBRARY_PATH.)",
});

const Check driver_mismatch({
    .id = "driver.mismatch",
    .needs = Needs::driver,
    .changes_with_driver = true,
    .text = R"(
The libcuda that would load does not suit the node's kernel driver.

One that is older than the driver fails with error 803: usually a `compat` folder that outlived a driver upgrade. One that is newer is NVIDIA's forward compatibility, which is accepted, except on GeForce and TITAN cards (error 804). Take the folder out of LD_LIBRARY_PATH. If the library is the system's own, the node is at fault.)",
});

const Check driver_no_library({
    .id = "driver.no-library",
    .needs = Needs::driver,
    .text = R"(
The kernel driver is loaded, and its library is not on the search path: `libcuda.so.1`, or Ascend's `libascend_hal.so`.

It comes with the driver, not with a toolkit. For Ascend, add the driver's `lib64/driver` and `lib64/common` to LD_LIBRARY_PATH. For NVIDIA, tell the administrators.)",
});

const Check driver_no_uvm({
    .id = "driver.no-uvm",
    .needs = Needs::driver,
    .text = R"(
`/dev/nvidia-uvm` is missing or cannot be opened, and there is no `nvidia-modprobe` to make it. CUDA then reports an unknown error, although `nvidia-smi` works.

Exclude the node, and ask the administrators to load `nvidia_uvm`.)",
});

namespace {

// A script can still mend its search path before it starts torch.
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
    const std::string versions = fmt::format("libcuda {} is {} than the node's driver, {}", library.version,
                                             *ours < *kernels ? "older" : "newer", kernel);
    if (*ours < *kernels) {
        return Finding{driver_mismatch, library_basis(facts), versions + ", so CUDA fails with error 803"};
    }
    if (!facts.gpus.empty() && std::ranges::all_of(facts.gpus, is_consumer_card)) {
        return Finding{driver_mismatch,
                       library_basis(facts),
                       versions + ", which only data-centre GPUs allow (error 804)",
                       {{"gpu", facts.gpus.front().model}}};
    }
    if (library.variable.empty() && !library.compat) {
        return Finding{driver_mismatch, Basis::suspicion, versions + ", as after an upgrade with no reboot"};
    }
    return std::nullopt;
}

std::optional<Finding> check_library(const DriverFacts& facts, const DriverLibrary& library) {
    const auto finding =
        library.stub ? Finding{driver_stub, library_basis(facts),
                               fmt::format("the {} that would load is a stub for linking, not the driver",
                                           file_name(library.path))}
                     : check_versions(facts, library);
    return finding ? std::optional(library_finding(facts, library, *finding)) : std::nullopt;
}

// The program may have a search path of its own, so this is no proof.
Finding no_library(const DriverFacts& facts) {
    const node::Driver& driver = facts.device.inventory.driver;
    Finding finding{driver_no_library, Basis::suspicion, facts.library.error().message};
    if (driver.folder.empty()) {
        finding.fixes = {avoid_node(facts.device.task)};
        finding.culprit = Culprit::node;
    } else {
        const std::string folders =
            fmt::format("{}/lib64/driver:{}/lib64/common", driver.folder, driver.folder);
        finding.fixes = {{fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                                      shell_quote(folders))}};
    }
    return finding;
}

void check_side_issues(const DriverFacts& facts, Findings& findings) {
    const node::Driver& driver = facts.device.inventory.driver;
    if (facts.link_stub) {
        findings.add(library_finding(
            facts, *facts.link_stub,
            {driver_stub_on_path, Basis::suspicion,
             "a stub libcuda.so is on the search path; PyTorch ignores it, but other libraries do not"}));
    }
    if (driver.unified_memory && !driver.unified_memory->may_open() &&
        !facts.device.visibility.visible.empty()) {
        findings.add({driver_no_uvm,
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
    } else if (facts.library.error().kind != ErrorKind::missing) {
        findings.not_checked.push_back({driver_mismatch, facts.library.error().message});
    } else if (facts.device.inventory.driver.state == node::Driver::State::loaded && !facts.device.script) {
        findings.add(no_library(facts));
    }
    check_side_issues(facts, findings);
    findings.add(check_build(facts));
    return findings;
}

}  // namespace torch_env::devices
