#include <algorithm>

#include "devices/device.hpp"

namespace torch_env::devices {

const Check device_mig_slices({
    .id = "device.mig-slices",
    .needs = Needs::devices,
    .text = R"(
A distributed task has several MIG slices. They do not act as separate GPUs for NCCL.

Ask for whole GPUs, or use one slice for each job.)",
});

namespace {

Findings check_slices(const ForVendor<DeviceUse>& facts) {
    Findings findings;
    const Strings entries = split(facts.environment.get("CUDA_VISIBLE_DEVICES"), ',');
    const auto slices =
        std::ranges::count_if(entries, [](const std::string& entry) { return entry.starts_with("MIG-"); });
    if (slices > 1 && (facts.distributed || facts.program.launcher)) {
        findings.add(
            {device_mig_slices,
             Basis::suspicion,
             fmt::format("the task has {} MIG slices, which do not work together as GPUs do", slices),
             {},
             {{{"sinfo -o '%P %G'", Action::Kind::find_nodes},
               false,
               "ask for a GRES type that is a whole GPU"}}});
    }
    return findings;
}
const Inspection of_slices(device_mig_slices, check_slices);

}  // namespace
}  // namespace torch_env::devices
