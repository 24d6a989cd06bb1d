#include "devices/node_health.hpp"

#include <algorithm>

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

using node::Driver;
using node::Inventory;

std::string gres_of(const Inventory& inventory, const std::vector<slurm::Gres>& configured) {
    const std::string own(inventory.vendor().gres);
    return slurm::count_of(configured, own) > 0 ? own : "gpu";
}

long working_devices(const Inventory& inventory) {
    const long with_file = std::ranges::count_if(inventory.devices, [](const node::Accelerator& device) {
        return device.file.access != node::Access::missing;
    });
    return inventory.driver.state == Driver::State::unknown
               ? std::max<long>(with_file, std::ssize(inventory.on_bus))
               : with_file;
}

namespace {

Finding no_driver(const Inventory& inventory, Basis basis) {
    return {node_no_driver,
            basis,
            fmt::format("no driver for {}; rebuild or load it for this kernel",
                        count_devices(inventory.on_bus.size(), inventory.stack)),
            {{"first_device", inventory.on_bus.front().address}},
            {{std::string(inventory.vendor().log_command), false, "shows why it did not load"}},
            Culprit::node};
}

// `usual` is the first vendor that has this GRES.
void check_count(const HealthFacts& facts, const node::Vendor& usual, Findings& findings) {
    const std::string gres(usual.gres);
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
        return vendor->driver.state == Driver::State::absent && (found == 0 || vendor->computes());
    });
    const node::Accelerators& all = facts.accelerators;
    const auto sliced = std::ranges::find_if(vendors, &Inventory::partitioned);
    if (sliced != vendors.end()) {
        findings.not_checked.push_back({node_too_few_devices, fmt::format("Slurm counts {} slices, not GPUs",
                                                                          (*sliced)->vendor().slices)});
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
             {{std::string((vendors.empty() ? usual : vendors.front()->vendor()).log_command)}},
             Culprit::node});
    }
}

// A display card without a driver harms nobody, and nor does a GPU that slurm.conf leaves out on purpose.
void check_undeclared(const HealthFacts& facts, Findings& findings) {
    for (const Inventory* vendor : facts.accelerators.present()) {
        const bool declared =
            facts.configured && slurm::count_of(*facts.configured, gres_of(*vendor, *facts.configured)) > 0;
        if (!declared && vendor->computes() && vendor->driver.state == Driver::State::absent) {
            findings.add(
                no_driver(*vendor, facts.configured || facts.may_drain ? Basis::suspicion : Basis::proof));
        }
    }
}

Findings check_counts(const HealthFacts& facts) {
    Findings findings;
    if (!facts.configured) {
        findings.not_checked.push_back({node_too_few_devices, facts.configured.error().message});
    }
    std::set<std::string_view> counted;
    for (const node::Vendor* vendor : node::all_vendors()) {
        if (facts.configured && counted.insert(vendor->gres).second) {
            check_count(facts, *vendor, findings);
        }
    }
    check_undeclared(facts, findings);
    return findings;
}
const Inspection of_counts(node_too_few_devices, check_counts);

}  // namespace
}  // namespace torch_env::devices
