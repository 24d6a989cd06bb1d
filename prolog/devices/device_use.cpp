// Warnings for a task that has a device: it is not the job's own, or the ranks and the devices do not fit.
#include <algorithm>

#include "devices/device.hpp"

namespace torch_env::devices {

const Check device_outside_allocation({
    .id = "device.outside-allocation",
    .needs = Needs::devices,
    .text = R"(
A visibility variable selects a device that Slurm did not give to this job, and nothing confines the job to its own. Another job may be using it.

Leave the variable as Slurm set it, and count devices from 0 in the program.)",
});

const Check device_too_few({
    .id = "device.too-few",
    .needs = Needs::devices,
    .text = R"(
There are more workers or ranks on the node than devices. NCCL stops with "Duplicate GPU detected", or a worker with "invalid device ordinal".

Ask for a device for each, or start fewer. Ranks that share a device on purpose, over gloo, can skip this check.)",
});

const Check device_peers_confined({
    .id = "device.peers-confined",
    .needs = Needs::devices,
    .text = R"(
Each rank can open only its own GPU, as after `--gpus-per-task=1` where Slurm constrains devices. NCCL needs to open its peers' GPUs, and can fail at the first collective.

Add `--gpu-bind=none`, or use `--gpus-per-node`, and let each rank choose its device by its local rank.)",
});

const Check device_local_rank({
    .id = "device.local-rank",
    .needs = Needs::devices,
    .text = R"(
The task sees fewer devices than its SLURM_LOCALID implies, so `set_device(SLURM_LOCALID)` would fail. Code that uses device 0 is fine.

`--torch-dist` sets a LOCAL_RANK that is valid for the devices that the task sees.)",
});

namespace {

using node::Accelerator;

// Slurm then counts slices or shares, which say nothing of whole devices.
bool counts_whole_devices(const DeviceFacts& facts) {
    const auto selects_slices = [&](const node::Vendor* vendor) {
        return !vendor->slices.empty() &&
               contains(facts.environment.get(vendor->filters(facts.environment).front()),
                        fmt::format("{}-", vendor->slices));
    };
    return !facts.inventory.partitioned && !facts.task.shares_gpu &&
           std::ranges::none_of(node::all_vendors(), selects_slices);
}

Findings check_trespass(const DeviceUse& facts) {
    Findings findings;
    if (facts.trespasses) {
        findings.add({device_not_requested,
                      Basis::suspicion,
                      fmt::format("the job was given no {}, so any that it uses may be another job's",
                                  facts.vendor().noun),
                      {},
                      {{gres_option(facts.inventory.stack), false, "add it to srun or sbatch"}}});
    }
    return findings;
}
const Inspection of_trespass(device_not_requested, check_trespass);

// Slurm's index follows gres.conf, which lists devices by address or by file name; either will do.
bool is_granted(const Accelerator& device, const DeviceFacts& facts) {
    const auto& devices = facts.inventory.devices;
    const auto same = std::ranges::find_if(devices, [&](const Accelerator& other) {
        return other.address == device.address && other.number == device.number;
    });
    return std::ranges::any_of(facts.task.gpus, [&](int index) {
        return index == same - devices.begin() || index == device.number;
    });
}

Finding outside_allocation(const DeviceFacts& facts, const Accelerator& stray,
                           const std::vector<int>& granted) {
    const std::string& variable = facts.visibility.filters.front();
    return {device_outside_allocation,
            Basis::suspicion,
            fmt::format("{} selects a device that Slurm did not give to this job", variable),
            {{"variable", fmt::format("{}={}", variable, shell_quote(facts.environment.get(variable)))},
             {"selects", stray.name()}},
            {{fmt::format("export {}={}", variable, index_list(granted)), false,
              "the job's own; in the program, count devices from 0"}}};
}

void check_slurms_list(const DeviceFacts& facts, Findings& findings) {
    const slurm::Task& task = facts.task;
    const node::Visibility& visibility = facts.visibility;
    if (task.gpus.empty() || !counts_whole_devices(facts)) {
        return;
    }
    if (visibility.openable.size() < task.gpus.size()) {
        findings.add(
            {device_lost,
             Basis::suspicion,
             fmt::format("Slurm gave this task {}, and it can open only {}",
                         count_devices(task.gpus.size(), facts.inventory.stack), visibility.openable.size()),
             {},
             {avoid_node(task)},
             Culprit::node});
        return;
    }
    const bool unconfined = visibility.openable.size() == facts.inventory.devices.size();
    const bool has_steps_list = static_cast<int>(task.gpus.size()) >= task.gpus_on_node;
    const auto stray = std::ranges::find_if(
        visibility.visible, [&](const Accelerator& device) { return !is_granted(device, facts); });
    if (unconfined && has_steps_list && facts.vendor().has_slurm_plugin && visibility.exact &&
        !visibility.filters.empty() && stray != visibility.visible.end()) {
        findings.add(outside_allocation(facts, *stray, task.gpus));
    }
}

void check_grant(const DeviceFacts& facts, Findings& findings) {
    if (!facts.grant.missing.empty() && facts.task.gpus.empty()) {
        const std::string_view noun = facts.vendor().noun;
        findings.add({device_lost,
                      Basis::suspicion,
                      fmt::format("the node has lost one of the job's {}s, {}",
                                  noun.substr(noun.rfind(' ') + 1), facts.grant.missing.front()),
                      {},
                      {avoid_node(facts.task)},
                      Culprit::node});
    }
    const node::Visibility& visibility = facts.visibility;
    const std::set<int>& granted = facts.grant.positions;
    const auto stray = std::ranges::find_if(visibility.visible, [&](const Accelerator& device) {
        const auto at = std::ranges::find(visibility.openable, device.number, &Accelerator::number);
        return !granted.contains(static_cast<int>(at - visibility.openable.begin()));
    });
    if (!granted.empty() && !visibility.filters.empty() && stray != visibility.visible.end()) {
        findings.add(outside_allocation(facts, *stray, {granted.begin(), granted.end()}));
    }
}

Findings check_allocation(const DeviceUse& facts) {
    Findings findings;
    check_slurms_list(facts, findings);
    check_grant(facts, findings);
    return findings;
}
const Inspection of_allocation(device_outside_allocation, check_allocation);

void check_workers(const DeviceFacts& facts, Findings& findings) {
    const std::size_t visible = facts.visibility.visible.size();
    const Stack stack = facts.inventory.stack;
    if (const auto& launcher = facts.program.launcher) {
        if (const long workers = launcher->workers_per_node.value_or(0);
            workers > static_cast<long>(visible)) {
            findings.add({device_too_few,
                          Basis::suspicion,
                          fmt::format("{} starts {} workers, and they have {}", launcher->name, workers,
                                      count_devices(visible, stack)),
                          {},
                          {{gres_option(stack, workers), false,
                            fmt::format("or start {}{}", visible, visible == 1 ? " worker" : " workers")}}});
        }
        return;
    }
    const std::size_t on_node = std::max(visible, static_cast<std::size_t>(facts.task.gpus_on_node));
    if (facts.distributed && counts_whole_devices(facts) &&
        static_cast<std::size_t>(facts.task.local_tasks) > on_node) {
        findings.add({device_too_few,
                      Basis::suspicion,
                      fmt::format("{} ranks on this node share {}", facts.task.local_tasks,
                                  count_devices(on_node, stack)),
                      {},
                      {{fmt::format("--ntasks-per-node={}", on_node), false,
                        "NCCL and HCCL need a device for each rank"}}});
    }
}

void check_peers(const DeviceFacts& facts, Findings& findings) {
    const slurm::Task& task = facts.task;
    const node::Visibility& visibility = facts.visibility;
    if (task.local_tasks == 1 || !counts_whole_devices(facts)) {
        return;
    }
    const Fix see_all{"--gpu-bind=none", false, "and let each rank choose its device by its local rank"};
    if (facts.distributed && static_cast<int>(visibility.openable.size()) < task.gpus_on_node &&
        visibility.openable.size() < facts.inventory.devices.size()) {
        findings.add({device_peers_confined,
                      Basis::suspicion,
                      "each rank is confined to its own GPU, which can stop NCCL from reaching the others",
                      {{"can_open",
                        fmt::format("{} of the step's {}", visibility.openable.size(), task.gpus_on_node)}},
                      {see_all}});
    } else if (task.local_rank >= static_cast<int>(visibility.visible.size())) {
        findings.add(
            {device_local_rank,
             Basis::advice,
             fmt::format("SLURM_LOCALID is {}, which is not a device number: the task sees {}",
                         task.local_rank, count_devices(visibility.visible.size(), facts.inventory.stack)),
             {},
             {{"--torch-dist", false, "it sets a LOCAL_RANK that is"}}});
    }
}

Findings check_ranks(const DeviceUse& facts) {
    Findings findings;
    check_workers(facts, findings);
    check_peers(facts, findings);
    return findings;
}
const Inspection of_ranks(device_too_few, check_ranks);

}  // namespace
}  // namespace torch_env::devices
