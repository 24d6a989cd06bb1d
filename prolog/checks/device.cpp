#include "checks/device.hpp"

#include <algorithm>

#include "checks/device_common.hpp"
#include "node/pci.hpp"

namespace torch_env::checks {
namespace {

using node::Access;
using node::DeviceFile;

std::string noun(const DeviceFacts& facts) {
    return node::device_noun(facts.inventory.stack);
}

Evidence on_bus(const std::vector<node::PciDevice>& devices) {
    const node::PciDevice& first = devices.front();
    return {"on_the_bus", concat(first.address, " [", node::pci_id(first), ']',
                                 devices.size() > 1 ? concat(" and ", devices.size() - 1, " more") : "")};
}

Evidence granted(const slurm::Task& task) {
    return {"slurm_gave", !task.gpus.empty() ? "GPU " + index_list(task.gpus)
                          : task.shares_gpu  ? "a share of a GPU"
                                             : concat("gpu:", task.gpus_on_node)};
}

Finding not_requested(const DeviceFacts& facts) {
    const bool has_some = !facts.inventory.empty();
    const std::size_t count = std::max(facts.inventory.on_bus.size(), facts.inventory.devices.size());
    return {
        "device.not-requested",
        Basis::policy,
        concat("the job was given no ", noun(facts)),
        {{"this_node",
          has_some ? concat("has ", count_devices(count, facts.inventory.stack), ", none for this job")
                   : "has none"}},
        {{gres_option(facts.inventory.stack), false,
          has_some ? "add it to srun or sbatch" : "add it to srun or sbatch, with a partition that has them"},
         {"--gres=none", false, "if this step is meant to run on CPUs"}}};
}

Finding lost(const DeviceFacts& facts, const std::string& how) {
    Finding finding{"device.lost",
                    Basis::policy,
                    concat("the node has lost the ", noun(facts), " that this task needs"),
                    {{"found", how}},
                    {avoid_node(facts.task)},
                    Culprit::node};
    if (facts.task.was_given_gpus()) {
        finding.evidence.push_back(granted(facts.task));
    }
    return finding;
}

std::string what_is_lost(const node::Inventory& inventory) {
    return inventory.lost.empty()
               ? concat("the driver offers ", count_devices(inventory.devices.size(), inventory.stack))
               : "on the bus but not offered by the driver: " + join(inventory.lost, ", ");
}

Finding not_permitted(const DeviceFacts& facts, const DeviceFile& file) {
    Finding finding{"device.not-permitted", Basis::policy,
                    concat("you are not permitted to use the ", noun(facts), "s of this node")};
    finding.culprit = Culprit::node;
    if (file.access == Access::confined) {
        finding.evidence = {{"cannot_open", file.path + " (the device cgroup forbids it)"}};
        finding.fixes = {facts.task.in_job()
                             ? avoid_node(facts.task)
                             : Fix{concat("srun ", gres_option(facts.inventory.stack), " COMMAND"), false,
                                   "devices are open only to the jobs that hold them"}};
    } else if (!file.group.empty() && file.group != "root") {
        finding.evidence = {
            {"cannot_open", concat(file.path, " (mode ", file.mode, ", group ", file.group, ')')}};
        const std::string user = facts.environment.get("USER");
        finding.fixes = {
            {concat("usermod -aG ", shell_quote(file.group), ' ', user.empty() ? "USER" : shell_quote(user)),
             false, "for an administrator to run; then log in again"}};
        finding.culprit = Culprit::job;
    } else {
        finding.evidence = {{"cannot_open", concat(file.path, " (mode ", file.mode, ')')}};
        finding.fixes = {avoid_node(facts.task)};
    }
    return finding;
}

// Slurm counts on a device that the driver no longer has.
bool grant_is_lost(const DeviceFacts& facts) {
    return !facts.inventory.partitioned && std::ranges::any_of(facts.task.gpus, [&](int index) {
        return static_cast<std::size_t>(index) >= facts.inventory.devices.size();
    });
}

Finding none_on_node(const DeviceFacts& facts) {
    const auto others = facts.all.present();
    const auto other = std::ranges::find_if(others, [](const node::Inventory* inventory) {
        return inventory->driver.state != node::Driver::State::absent;
    });
    if (other != others.end()) {
        const Stack stack = (*other)->stack;
        return {"device.wrong-vendor",
                Basis::policy,
                concat("the profile is for ", noun(facts), "s, and this node has ", node::device_noun(stack),
                       's'),
                {{"this_node", "has " + count_devices((*other)->devices.size(), stack)}},
                {{"torch-env list", false,
                  concat("choose a ", stack_name(stack), " profile, or a partition that has ", noun(facts),
                         's')}}};
    }
    if (facts.task.was_given_gpus() || !facts.npus.missing.empty()) {
        return lost(facts, "none on the PCI bus or in /dev");
    }
    if (facts.task.in_job()) {
        return not_requested(facts);
    }
    return {"device.absent",
            Basis::policy,
            concat("this machine has no ", noun(facts)),
            {{"looked_at", "the PCI bus and /dev"}},
            {{concat("srun ", gres_option(facts.inventory.stack), " COMMAND"), false,
              "run it on a node that has one"}}};
}

Finding no_driver(const DeviceFacts& facts) {
    const Stack stack = facts.inventory.stack;
    Finding finding{"device.no-driver",
                    Basis::policy,
                    concat("the node's ", noun(facts), "s have no driver"),
                    {on_bus(facts.inventory.on_bus)},
                    {avoid_node(facts.task)},
                    Culprit::node};
    finding.evidence.push_back({"missing", stack == Stack::cuda   ? "/proc/driver/nvidia"
                                           : stack == Stack::rocm ? "/dev/kfd"
                                                                  : "/dev/davinci_manager"});
    return finding;
}

Finding none_openable(const DeviceFacts& facts) {
    std::vector<DeviceFile> files = facts.inventory.driver.control_files;
    std::erase_if(files, [](const DeviceFile& file) { return file.may_open(); });
    const bool driver_is_shut = !files.empty();
    for (const node::Accelerator& device : facts.inventory.devices) {
        if (!driver_is_shut) {
            files.push_back(device.file);
        }
    }
    // Asking for a device would not help someone who lacks the group.
    const auto for_others = std::ranges::find_if(files, [&](const DeviceFile& file) {
        return file.access == Access::denied && (driver_is_shut || !file.group.empty());
    });
    if (for_others != files.end()) {
        return not_permitted(facts, *for_others);
    }
    const auto shut =
        std::ranges::find_if(files, [](const DeviceFile& file) { return file.access != Access::missing; });
    const bool given = facts.task.was_given_gpus() || !facts.task.in_job();
    if (!given && (shut != files.end() || facts.inventory.stack != Stack::cann)) {
        return not_requested(facts);
    }
    if (!driver_is_shut && (grant_is_lost(facts) || !facts.inventory.lost.empty())) {
        return lost(facts, what_is_lost(facts.inventory));
    }
    const auto missing = std::ranges::find(files, Access::missing, &DeviceFile::access);
    return missing != files.end() ? lost(facts, missing->path + " does not exist")
                                  : not_permitted(facts, *shut);
}

Finding hidden(const DeviceFacts& facts) {
    const node::Visibility& visibility = facts.visibility;
    const std::string& variable = visibility.hidden_by;
    const std::string value = facts.environment.get(variable);
    const std::string from_slurm = index_list(facts.task.gpus);
    if (value == "NoDevFiles" && facts.task.in_job() && !facts.task.was_given_gpus()) {
        return not_requested(facts);
    }
    if (value == from_slurm && visibility.filters.size() == 1 && grant_is_lost(facts)) {
        return lost(facts, what_is_lost(facts.inventory));
    }

    Finding finding{"device.hidden", Basis::policy,
                    concat(variable, " hides every ", noun(facts), ": ", visibility.why)};
    for (const std::string& filter : visibility.filters) {
        finding.evidence.push_back({filter == variable ? "variable" : "applied_first",
                                    concat(filter, '=', shell_quote(facts.environment.get(filter)))});
    }
    finding.evidence.push_back(
        {"can_open", count_devices(visibility.openable.size(), facts.inventory.stack)});
    const bool second_filter = visibility.filters.size() > 1;
    // Where no cgroup confines the job, unsetting it would expose other jobs' devices.
    const bool restore =
        !second_filter && !from_slurm.empty() && visibility.openable.size() > facts.task.gpus.size();
    finding.fixes = {{restore ? concat("export ", variable, '=', from_slurm) : "unset " + variable, false,
                      second_filter ? "just before the program starts; the first variable is enough"
                                    : "and remove the assignment from your script or command"}};
    // Slurm itself can set both of AMD's filters, and scripts on such sites unset one.
    if ((second_filter && facts.script) || std::ranges::any_of(visibility.filters, facts.may_set)) {
        finding.basis = Basis::suspicion;
    }
    return finding;
}

Finding why_none(const DeviceFacts& facts) {
    const node::Inventory& inventory = facts.inventory;
    if (inventory.empty()) {
        return none_on_node(facts);
    }
    if (inventory.driver.state == node::Driver::State::absent) {
        return no_driver(facts);
    }
    if (inventory.devices.empty()) {
        return lost(facts, what_is_lost(inventory));
    }
    return facts.visibility.openable.empty() ? none_openable(facts) : hidden(facts);
}

// Why the absence of a device would prove nothing.
std::optional<std::string> doubt(const DeviceFacts& facts) {
    if (!facts.all.unusual_platform.empty()) {
        return concat(facts.all.unusual_platform, " reaches its GPU in a way of its own");
    }
    if (facts.inventory.empty() && !facts.all.unknown.empty()) {
        const Evidence first = on_bus(facts.all.unknown);
        return "the node has accelerators of a kind that torch-env does not know: " + first.value;
    }
    if (facts.inventory.empty() && !facts.all.complete) {
        return "neither the node's PCI bus nor its /dev can be seen";
    }
    return std::nullopt;
}

}  // namespace

bool goes_without_device(const slurm::Task& task, const node::Visibility& visibility) {
    return task.job_has_gpus && !task.was_given_gpus() && visibility.visible.empty();
}

Findings check_devices(const DeviceFacts& facts) {
    Findings findings;
    if (const auto reason = doubt(facts)) {
        findings.not_checked.push_back({"device", *reason});
    } else if (goes_without_device(facts.task, facts.visibility)) {
        findings.add({"device.none-in-step",
                      Basis::suspicion,
                      "the job has GPUs, but this step was given none",
                      {},
                      {{"srun --gres=gpu:1 COMMAND", false, "if the step needs one"},
                       {"srun --gres=none COMMAND", false, "if it does not; this warning then goes away"}}});
    } else if (facts.visibility.visible.empty()) {
        findings.add(why_none(facts));
    } else if (facts.npus.positions.empty() && !facts.npus.missing.empty()) {
        findings.add(lost(facts, facts.npus.missing.front() + " does not exist"));
    } else {
        findings = check_device_use(facts);
        if (std::ranges::none_of(facts.visibility.visible, [](const node::Accelerator& device) {
                return device.file.access == Access::granted;
            })) {
            findings.not_checked.push_back({"device.not-permitted", "the device files cannot be seen"});
        }
        if (facts.inventory.driver.state == node::Driver::State::unknown) {
            findings.not_checked.push_back({"device.no-driver", "the driver's files cannot be seen"});
        }
    }
    return findings;
}

}  // namespace torch_env::checks
