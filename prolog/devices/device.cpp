#include "devices/device.hpp"

#include <algorithm>

#include "node/pci.hpp"
#include "slurm/host_list.hpp"

namespace torch_env::devices {

const Check device_not_requested({
    .id = "device.not-requested",
    .needs = Needs::request,
    .text = R"(
The job was given no accelerator. A partition with GPUs does not imply a GPU.

Add `--gres=gpu:1`, or `--gres=npu:1` for Ascend. For a step that is meant to run on CPUs, say `--gres=none`. Where nothing stops the job from opening the node's devices, this is only a warning: the one that it takes may be another job's. A job that holds the whole node is not warned.)",
});

const Check device_none_in_step({
    .id = "device.none-in-step",
    .needs = Needs::devices,
    .text = R"(
The job has GPUs, and this step has none. That may be intended, so the step runs.

Give `srun` a `--gres=gpu:1` if it needs one, or `--gres=none` if it does not. After `sbatch --exclusive` with no GPU option, the script has the GPUs but its steps may not.)",
});

const Check device_absent({
    .id = "device.absent",
    .needs = Needs::devices,
    .text = R"(
The command was run outside a job, on a machine with no accelerator of the profile's kind.

Run it through `srun`. To judge everything else on a login node, add `--skip=device`.)",
});

const Check device_wrong_vendor({
    .id = "device.wrong-vendor",
    .needs = Needs::request,
    .text = R"(
The node's accelerators are not of the profile's kind: a CUDA profile on an Ascend node, say.

Choose another profile from `torch-env list`, with a PyTorch built for it, or another partition.)",
});

const Check device_hidden({
    .id = "device.hidden",
    .needs = Needs::device_variables,
    .changes_with_device_choice = true,
    .text = R"(
The task can open a device, but CUDA_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES or ASCEND_RT_VISIBLE_DEVICES selects none.

These variables count among the devices that the task can open, from 0. Under a device cgroup the job's only GPU is number 0, whatever `nvidia-smi` calls it outside the job. On AMD, the HIP or CUDA variable counts within what ROCR_VISIBLE_DEVICES left, so setting both to 1 leaves nothing. Ascend's list must be in ascending order.

Remove your assignment and let Slurm set the variable, or set it to `-1` to run on CPUs. A script that assigns the variable itself, or hands over to other code that may, is only warned.)",
});

const Check device_not_permitted({
    .id = "device.not-permitted",
    .needs = Needs::devices,
    .text = R"(
The device is there, and your user may not open its file.

Ascend's files usually belong to the group HwHiAiUser, and AMD's to render or video. An administrator must add you to the group that the report names; then log in again. If the report names no group, the node is set up wrongly: exclude it and tell the administrators.)",
});

const Check device_no_driver({
    .id = "device.no-driver",
    .needs = Needs::devices,
    .text = R"(
The node has accelerators on its PCI bus, and their kernel driver is not loaded. This often follows a kernel update.

No module can mend it. Submit again with `--exclude=NODE`, and tell the administrators.)",
});

const Check device_lost({
    .id = "device.lost",
    .needs = Needs::devices,
    .text = R"(
Slurm gave the job a device that the node no longer has: it is gone from the bus, the driver does not offer it, or its file in `/dev` is missing.

Submit again with `--exclude=NODE`, and tell the administrators. If the task still has another device, it runs with a warning.)",
});

namespace {

using node::Access;
using node::DeviceFile;

std::string on_bus(const std::vector<node::PciDevice>& devices) {
    return fmt::format("{} [{}]{}", devices.front().address, node::pci_id(devices.front()),
                       devices.size() > 1 ? fmt::format(" and {} more", devices.size() - 1) : "");
}

Evidence granted(const slurm::Task& task) {
    return {"slurm_gave", !task.gpus.empty() ? "GPU " + index_list(task.gpus)
                          : task.shares_gpu  ? "a share of a GPU"
                                             : fmt::format("gpu:{}", task.gpus_on_node)};
}

Finding not_requested(const DeviceFacts& facts) {
    const bool has_some = !facts.inventory.devices.empty() || facts.inventory.computes();
    const std::size_t count = std::max(facts.inventory.on_bus.size(), facts.inventory.devices.size());
    return {
        device_not_requested,
        Basis::policy,
        fmt::format("the job was given no {}", facts.vendor().noun),
        {{"this_node",
          has_some ? fmt::format("has {}, none for this job", count_devices(count, facts.inventory.stack))
                   : "has none"}},
        {{gres_option(facts.inventory.stack), false,
          has_some ? "add it to srun or sbatch" : "add it to srun or sbatch, with a partition that has them"},
         {"--gres=none", false, "if this step is meant to run on CPUs"}}};
}

Finding lost(const DeviceFacts& facts, const std::string& how) {
    Finding finding{device_lost,
                    Basis::policy,
                    fmt::format("the node has lost the {} that this task needs", facts.vendor().noun),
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
               ? fmt::format("the driver offers {}", count_devices(inventory.devices.size(), inventory.stack))
               : "on the bus but not offered by the driver: " + join(inventory.lost, ", ");
}

Finding not_permitted(const DeviceFacts& facts, const DeviceFile& file) {
    Finding finding{device_not_permitted, Basis::policy,
                    fmt::format("you are not permitted to use the {}s of this node", facts.vendor().noun)};
    finding.culprit = Culprit::node;
    if (file.access == Access::confined) {
        finding.evidence = {{"cannot_open", file.path + " (the device cgroup forbids it)"}};
        finding.fixes = {facts.task.in_job()
                             ? avoid_node(facts.task)
                             : Fix{fmt::format("srun {} COMMAND", gres_option(facts.inventory.stack)), false,
                                   "devices are open only to the jobs that hold them"}};
    } else if (!file.group.empty() && file.group != "root") {
        finding.evidence = {
            {"cannot_open", fmt::format("{} (mode {}, group {})", file.path, file.mode, file.group)}};
        const std::string user = facts.environment.get("USER");
        finding.fixes = {{fmt::format("usermod -aG {} {}", shell_quote(file.group),
                                      user.empty() ? "USER" : shell_quote(user)),
                          false, "for an administrator to run; then log in again"}};
        finding.culprit = Culprit::job;
    } else {
        finding.evidence = {{"cannot_open", fmt::format("{} (mode {})", file.path, file.mode)}};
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
    for (const node::Inventory* other : facts.all.present()) {
        if (other->driver.state != node::Driver::State::absent) {
            return {device_wrong_vendor,
                    Basis::policy,
                    fmt::format("the profile is for {}s, and this node has {}s", facts.vendor().noun,
                                other->vendor().noun),
                    {{"this_node", "has " + count_devices(other->devices.size(), other->stack)}},
                    {{"torch-env list", false,
                      fmt::format("choose a {} profile, or a partition that has {}s",
                                  stack_name(other->stack), facts.vendor().noun)}}};
        }
    }
    if (facts.task.was_given_gpus() || !facts.grant.missing.empty()) {
        return lost(facts, "none on the PCI bus or in /dev");
    }
    if (facts.task.in_job()) {
        return not_requested(facts);
    }
    return {device_absent,
            Basis::policy,
            fmt::format("this machine has no {}", facts.vendor().noun),
            {{"looked_at", "the PCI bus and /dev"}},
            {{fmt::format("srun {} COMMAND", gres_option(facts.inventory.stack)), false,
              "run it on a node that has one"}}};
}

Finding no_driver(const DeviceFacts& facts) {
    return {device_no_driver,
            Basis::policy,
            fmt::format("the node's {}s have no driver", facts.vendor().noun),
            {{"on_the_bus", on_bus(facts.inventory.on_bus)},
             {"missing", std::string(facts.vendor().driver_file)}},
            {avoid_node(facts.task)},
            Culprit::node};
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
    if (!given && (shut != files.end() || facts.vendor().has_slurm_plugin)) {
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
    const std::string& variable = visibility.filters.back();
    const std::string value = facts.environment.get(variable);
    const std::string from_slurm = index_list(facts.task.gpus);
    if (value == "NoDevFiles" && facts.task.in_job() && !facts.task.was_given_gpus()) {
        return not_requested(facts);
    }
    if (value == from_slurm && visibility.filters.size() == 1 && grant_is_lost(facts)) {
        return lost(facts, what_is_lost(facts.inventory));
    }

    Finding finding{device_hidden, Basis::policy,
                    fmt::format("{} hides every {}: {}", variable, facts.vendor().noun, visibility.why)};
    for (const std::string& filter : visibility.filters) {
        finding.evidence.push_back(
            {filter == variable ? "variable" : "applied_first",
             fmt::format("{}={}", filter, shell_quote(facts.environment.get(filter)))});
    }
    finding.evidence.push_back(
        {"can_open", count_devices(visibility.openable.size(), facts.inventory.stack)});
    const bool second_filter = visibility.filters.size() > 1;
    // Where no cgroup confines the job, unsetting it would expose other jobs' devices.
    const bool restore =
        !second_filter && !from_slurm.empty() && visibility.openable.size() > facts.task.gpus.size();
    finding.fixes = {{restore ? fmt::format("export {}={}", variable, from_slurm) : "unset " + variable,
                      false,
                      second_filter ? "just before the program starts; the first variable is enough"
                                    : "and remove the assignment from your script or command"}};
    // Slurm itself can set both of two filters, and scripts on such sites unset one.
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
        // The console of a node that has no GPU to give.
        if (!inventory.computes() && facts.task.in_job() && !facts.task.was_given_gpus()) {
            return not_requested(facts);
        }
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
        return fmt::format("{} reaches its GPU in a way of its own", facts.all.unusual_platform);
    }
    if (facts.inventory.empty() && !facts.all.unknown.empty()) {
        return "the node has accelerators of a kind that torch-env does not know: " +
               on_bus(facts.all.unknown);
    }
    if (facts.inventory.empty() && !facts.all.complete) {
        return "neither the node's PCI bus nor its /dev can be seen";
    }
    return std::nullopt;
}

}  // namespace

std::string count_devices(std::size_t count, Stack stack) {
    return fmt::format("{} {}{}", count, node::vendor_of(stack).noun, count == 1 ? "" : "s");
}

std::string index_list(const std::vector<int>& indexes) {
    std::string list;
    for (const int index : indexes) {
        list += fmt::format("{}{}", list.empty() ? "" : ",", index);
    }
    return list;
}

Fix avoid_node(const slurm::Task& task) {
    if (!task.in_job() || task.node.empty()) {
        return {"torch-env node", false, "send what it prints to the machine's administrators"};
    }
    return avoid_nodes({task.node});
}

Fix avoid_nodes(const Strings& nodes, const std::string& remark) {
    return {{"--exclude=" + shell_quote(slurm::compress_hosts(nodes)), Action::Kind::exclude_nodes, nodes},
            false,
            remark};
}

std::string devices_of(const DeviceFacts& facts) {
    std::string text;
    for (const std::string& name : split(facts.vendor().variables, ' ')) {
        text += '\n' + facts.environment.find(name).value_or("unset");
    }
    for (const node::Accelerator& device : facts.visibility.openable) {
        text += '\n' + device.name();
    }
    return text;
}

std::string gres_option(Stack stack, long count) {
    return fmt::format("--gres={}:{}", node::vendor_of(stack).gres, count);
}

bool goes_without_device(const slurm::Task& task, const node::Visibility& visibility) {
    return task.job_has_gpus && !task.was_given_gpus() && visibility.visible.empty();
}

Findings check_devices(const DeviceFacts& facts) {
    Findings findings;
    if (const auto reason = doubt(facts)) {
        findings.not_checked.push_back({"device", *reason});
    } else if (goes_without_device(facts.task, facts.visibility)) {
        findings.add({device_none_in_step,
                      Basis::suspicion,
                      "the job has GPUs, but this step was given none",
                      {},
                      {{"srun --gres=gpu:1 COMMAND", false, "if the step needs one"},
                       {"srun --gres=none COMMAND", false, "if it does not; this warning then goes away"}}});
    } else if (facts.visibility.visible.empty()) {
        if (facts.runtime == nullptr) {
            findings.add(why_none(facts));
        }
    } else if (facts.grant.positions.empty() && !facts.grant.missing.empty()) {
        findings.add(lost(facts, facts.grant.missing.front() + " does not exist"));
    } else {
        findings = inspect(DeviceUse{facts});
        if (std::ranges::none_of(facts.visibility.visible, [](const node::Accelerator& device) {
                return device.file.access == Access::granted;
            })) {
            findings.not_checked.push_back({device_not_permitted, "the device files cannot be seen"});
        }
        if (facts.inventory.driver.state == node::Driver::State::unknown) {
            findings.not_checked.push_back({device_no_driver, "the driver's files cannot be seen"});
        }
    }
    return findings;
}

}  // namespace torch_env::devices
