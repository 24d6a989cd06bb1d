#include "devices/node_health.hpp"

#include <algorithm>

#include "core/check.hpp"
#include "devices/device_common.hpp"
#include "slurm/node_config.hpp"

namespace torch_env::devices {

const Check node_no_driver({
    .id = "node.no-driver",
    .needs = Needs::node,
    .text = R"(
The node has accelerators on its PCI bus, and their kernel driver is not loaded.

After a kernel update, rebuild the driver for the new kernel. `dmesg` shows why a module did not load. Devices that Slurm was not told about give only a warning.)",
});

const Check node_too_few_devices({
    .id = "node.too-few-devices",
    .needs = Needs::node,
    .text = R"(
The drivers offer fewer devices than the node's `Gres=` says.

Compare `torch-env node` with `lspci`. A device that is on the bus but not offered has usually left a message in `dmesg`, and may return after a reboot. If one was removed on purpose, correct `Gres=` and gres.conf. Nodes with MIG slices, or with accelerators of an unknown kind, are not counted.)",
});

const Check node_driver_mismatch({
    .id = "node.driver-mismatch",
    .needs = Needs::node,
    .text = R"(
The system's libcuda is not of the same release as NVIDIA's loaded kernel module, so every CUDA program fails.

After a driver upgrade, reboot or reload the module. If the library is the older one, remove it or its entry in `/etc/ld.so.conf.d`. A newer libcuda from cuda-compat is accepted. Where the NVIDIA card is not among the devices that Slurm hands out, as with a display card, this is only a warning.)",
});

namespace {

using node::Driver;
using node::Inventory;

// The GRES that a vendor's devices are declared as. Some sites declare NPUs as `gpu`.
std::string gres_of(const Inventory& inventory, const std::vector<slurm::Gres>& configured) {
    return inventory.stack == Stack::cann && slurm::count_of(configured, "npu") > 0 ? "npu" : "gpu";
}

long working_devices(const Inventory& inventory) {
    const long with_file = std::ranges::count_if(inventory.devices, [](const node::Accelerator& device) {
        return device.file.access != node::Access::missing;
    });
    return inventory.driver.state == Driver::State::unknown
               ? std::max<long>(with_file, std::ssize(inventory.on_bus))
               : with_file;
}

bool computes(const Inventory& inventory) {
    constexpr int vga_controller = 0x0300;
    return std::ranges::any_of(
        inventory.on_bus, [](const node::PciDevice& device) { return device.class_id != vga_controller; });
}

std::string log_command(Stack stack) {
    return stack == Stack::cuda   ? "dmesg | grep -i nvrm"
           : stack == Stack::rocm ? "dmesg | grep amdgpu"
                                  : "npu-smi info";
}

Finding no_driver(const Inventory& inventory, Basis basis) {
    return {node_no_driver,
            basis,
            fmt::format("no driver for {}; rebuild or load it for this kernel",
                        count_devices(inventory.on_bus.size(), inventory.stack)),
            {{"first_device", inventory.on_bus.front().address}},
            {{log_command(inventory.stack), false, "shows why it did not load"}},
            Culprit::node};
}

void check_count(const HealthFacts& facts, const std::string& gres, Findings& findings) {
    const long told = slurm::count_of(*facts.configured, gres);
    std::vector<const Inventory*> vendors = facts.accelerators.present();
    std::erase_if(vendors,
                  [&](const Inventory* vendor) { return gres_of(*vendor, *facts.configured) != gres; });
    long found = 0;
    Strings lost;
    for (const Inventory* vendor : vendors) {
        found += working_devices(*vendor);
        lost.insert(lost.end(), vendor->lost.begin(), vendor->lost.end());
    }
    if (found >= told) {
        return;
    }
    // Beside working devices, one with no driver may be a mere display card.
    const auto driverless = std::ranges::find_if(vendors, [&](const Inventory* vendor) {
        return vendor->driver.state == Driver::State::absent && (found == 0 || computes(*vendor));
    });
    const node::Accelerators& all = facts.accelerators;
    if (all.nvidia.partitioned && gres == "gpu") {
        findings.not_checked.push_back({node_too_few_devices, "Slurm counts MIG slices, not GPUs"});
    } else if (!all.unknown.empty() || !all.complete) {
        findings.not_checked.push_back(
            {node_too_few_devices, all.complete ? "the node has accelerators of an unknown kind"
                                                : "the node's devices cannot be seen"});
    } else if (driverless != vendors.end()) {
        findings.add(no_driver(**driverless, Basis::proof));
    } else {
        findings.add(
            {node_too_few_devices,
             Basis::proof,
             fmt::format("Slurm expects {}:{}, found {}{}; check the hardware or correct Gres=", gres, told,
                         found, lost.empty() ? "" : fmt::format(" (driver lost {})", join(lost, " "))),
             {},
             {{log_command(gres == "npu"     ? Stack::cann
                           : vendors.empty() ? Stack::cuda
                                             : vendors.front()->stack)}},
             Culprit::node});
    }
}

// A display card without a driver harms nobody, and nor does a GPU that slurm.conf leaves out on purpose.
void check_undeclared(const HealthFacts& facts, Findings& findings) {
    for (const Inventory* vendor : facts.accelerators.present()) {
        const bool declared =
            facts.configured && slurm::count_of(*facts.configured, gres_of(*vendor, *facts.configured)) > 0;
        if (!declared && computes(*vendor) && vendor->driver.state == Driver::State::absent) {
            findings.add(
                no_driver(*vendor, facts.configured || facts.may_drain ? Basis::suspicion : Basis::proof));
        }
    }
}

// Whether jobs get NVIDIA's devices: other makers' do not make up the node's `gpu` GRES by themselves.
bool hands_out_nvidia(const HealthFacts& facts) {
    const node::Accelerators& all = facts.accelerators;
    if (!facts.configured) {
        return !facts.may_drain && computes(all.nvidia);
    }
    long others = std::ssize(all.unknown);
    for (const Inventory* vendor : all.present()) {
        if (vendor != &all.nvidia && gres_of(*vendor, *facts.configured) == "gpu") {
            others += std::max<long>(working_devices(*vendor), std::ssize(vendor->on_bus));
        }
    }
    return slurm::count_of(*facts.configured, "gpu") > others;
}

void check_library(const HealthFacts& facts, Findings& findings) {
    const std::string& kernel = facts.accelerators.nvidia.driver.version;
    if (kernel.empty() || facts.accelerators.nvidia.empty()) {
        return;
    }
    if (!facts.libcuda || facts.libcuda->version.empty()) {
        findings.not_checked.push_back(
            {node_driver_mismatch, facts.libcuda ? facts.libcuda->path + " has no version in its name"
                                                 : facts.libcuda.error().message});
        return;
    }
    const DriverLibrary& library = *facts.libcuda;
    const auto order =
        Version::parse(library.version).value_or(Version{}) <=> Version::parse(kernel).value_or(Version{});
    if (std::is_lt(order) || (std::is_gt(order) && !library.compat)) {
        findings.add({node_driver_mismatch,
                      hands_out_nvidia(facts) ? Basis::proof : Basis::suspicion,
                      fmt::format("NVIDIA kernel module {} but libcuda {}; {}", kernel, library.version,
                                  std::is_gt(order) ? "reboot or reload the module"
                                                    : "install the driver's own libraries"),
                      {{"library", library.path}},
                      {},
                      Culprit::node});
    }
}

}  // namespace

Findings check_node_health(const HealthFacts& facts) {
    Findings findings;
    if (!facts.accelerators.unusual_platform.empty()) {
        findings.not_checked.push_back(
            {"node", facts.accelerators.unusual_platform + " reaches its GPU in a way of its own"});
        return findings;
    }
    if (facts.configured) {
        check_count(facts, "gpu", findings);
        check_count(facts, "npu", findings);
    } else {
        findings.not_checked.push_back({node_too_few_devices, facts.configured.error().message});
    }
    check_undeclared(facts, findings);
    check_library(facts, findings);
    return findings;
}

}  // namespace torch_env::devices
