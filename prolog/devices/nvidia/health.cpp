#include <algorithm>

#include "devices/node_health.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::devices {

const Check node_driver_mismatch({
    .id = "node.driver-mismatch",
    .needs = Needs::node,
    .text = R"(
The system's libcuda is not of the same release as NVIDIA's loaded kernel module, so every CUDA program fails.

After a driver upgrade, reboot or reload the module. If the library is the older one, remove it or its entry in `/etc/ld.so.conf.d`. A newer libcuda from cuda-compat is accepted, with a warning if it does not list the module's branch. Where the NVIDIA card is not among the devices that Slurm hands out, as with a display card, this is only a warning.)",
});

namespace {

// Whether jobs get NVIDIA's devices: other makers' do not make up the node's `gpu` GRES by themselves.
bool hands_out_nvidia(const HealthFacts& facts) {
    const node::Accelerators& all = facts.accelerators;
    if (!facts.configured) {
        return !facts.may_drain && all.of(Stack::cuda).computes();
    }
    long others = std::ssize(all.unknown);
    for (const node::Inventory* vendor : all.present()) {
        if (vendor->stack != Stack::cuda && gres_of(*vendor, *facts.configured) == "gpu") {
            others += std::max<long>(working_devices(*vendor), std::ssize(vendor->on_bus));
        }
    }
    return slurm::count_of(*facts.configured, "gpu") > others;
}

Findings check_system_libcuda(const ForVendor<HealthFacts>& facts) {
    Findings findings;
    const node::Inventory& gpus = facts.accelerators.of(Stack::cuda);
    const std::string& kernel = gpus.driver.version;
    if (kernel.empty() || gpus.empty()) {
        return findings;
    }
    const Result<DriverLibrary>& libcuda = facts.libraries.at(Stack::cuda);
    if (!libcuda || libcuda->version.empty()) {
        findings.not_checked.push_back(
            {node_driver_mismatch,
             libcuda ? libcuda->path + " has no version in its name" : libcuda.error().message});
        return findings;
    }
    const auto order = Version::of(libcuda->version) <=> Version::of(kernel);
    if (std::is_lt(order) || (std::is_gt(order) && !libcuda->compat)) {
        findings.add({node_driver_mismatch,
                      hands_out_nvidia(facts) ? Basis::proof : Basis::suspicion,
                      fmt::format("NVIDIA kernel module {} but libcuda {}; {}", kernel, libcuda->version,
                                  std::is_gt(order) ? "reboot or reload the module"
                                                    : "install the driver's own libraries"),
                      {{"library", libcuda->path}},
                      {},
                      Culprit::node});
    } else if (std::is_gt(order) && libcuda->excludes_driver(Version::of(kernel))) {
        findings.add(
            {node_driver_mismatch,
             Basis::suspicion,
             fmt::format("cuda-compat's libcuda {} does not list NVIDIA kernel module {}; install another",
                         libcuda->version, kernel),
             {{"library", libcuda->path}},
             {},
             Culprit::node});
    }
    return findings;
}
const Inspection of_system_libcuda(node_driver_mismatch, check_system_libcuda);

}  // namespace
}  // namespace torch_env::devices
