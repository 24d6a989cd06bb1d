// Whether the program reaches the kernel's driver, through the right libcuda.
#include <algorithm>

#include "devices/nvidia/nvidia.hpp"

namespace torch_env::devices {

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

One that is older than the driver fails with error 803: usually a `compat` folder that outlived a driver upgrade. One that is newer is NVIDIA's forward compatibility, which is accepted if the library lists the driver's branch, except on GeForce and TITAN cards (error 804). Take the folder out of LD_LIBRARY_PATH. If the library is the system's own, the node is at fault.)",
});

const Check driver_no_uvm({
    .id = "driver.no-uvm",
    .needs = Needs::driver,
    .text = R"(
`/dev/nvidia-uvm` is missing or cannot be opened, and there is no `nvidia-modprobe` to make it. CUDA then reports an unknown error, although `nvidia-smi` works.

Exclude the node, and ask the administrators to load `nvidia_uvm`.)",
});

namespace {

bool is_consumer_card(const node::Accelerator& gpu) {
    return contains(gpu.model, "GeForce") || contains(gpu.model, "TITAN");
}

std::optional<Finding> check_versions(const DriverFacts& facts, const DriverLibrary& library) {
    const std::string& kernel = facts.device.inventory.driver.version;
    const auto ours = Version::parse(library.version);
    const auto kernels = Version::parse(kernel);
    if (facts.device.runtime != nullptr || !ours || !kernels || *ours == *kernels) {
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
    if (library.excludes_driver(*kernels)) {
        return Finding{driver_mismatch,
                       library_basis(facts),
                       versions + ", and does not list that branch among those that it serves",
                       {{"serves", index_list(library.branches)}}};
    }
    if (library.variable.empty() && !library.compat) {
        return Finding{driver_mismatch, Basis::suspicion, versions + ", as after an upgrade with no reboot"};
    }
    return std::nullopt;
}

Findings check_libcuda(const NvidiaFacts& facts) {
    Findings findings;
    if (const auto mismatch = facts.library ? check_versions(facts, *facts.library) : std::nullopt) {
        findings.add(library_finding(facts, *facts.library, *mismatch));
    } else if (facts.link_stub && !has_wrong_libcuda(facts)) {
        findings.add(library_finding(
            facts, *facts.link_stub,
            {driver_stub_on_path, Basis::suspicion,
             "a stub libcuda.so is on the search path; PyTorch ignores it, but other libraries do not"}));
    }
    return findings;
}
const Inspection of_libcuda(driver_mismatch, check_libcuda);

Findings check_unified_memory(const NvidiaFacts& facts) {
    Findings findings;
    if (facts.device.runtime == nullptr && !facts.unified_memory.may_open() &&
        !facts.device.visibility.visible.empty() && !has_wrong_libcuda(facts)) {
        findings.add({driver_no_uvm,
                      Basis::suspicion,
                      "CUDA needs /dev/nvidia-uvm, and the task cannot open it",
                      {{"file", std::string(node::access_name(facts.unified_memory.access))}},
                      {avoid_node(facts.device.task)},
                      Culprit::node});
    }
    return findings;
}
const Inspection of_unified_memory(driver_no_uvm, check_unified_memory);

}  // namespace

bool has_wrong_libcuda(const NvidiaFacts& facts) {
    return facts.device.runtime == nullptr && facts.library &&
           (facts.library->stub || check_versions(facts, *facts.library));
}

}  // namespace torch_env::devices
