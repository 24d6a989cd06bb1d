// Warnings for a task that has a device: it is not the job's own, or the ranks and the devices do not fit.
#include <algorithm>

#include "checks/device_common.hpp"

namespace torch_env::checks {
namespace {

using node::Accelerator;

// Slurm then counts slices or shares, which say nothing of whole devices.
bool counts_whole_devices(const DeviceFacts& facts) {
    return !facts.inventory.partitioned && !facts.task.shares_gpu &&
           !contains(facts.environment.get("CUDA_VISIBLE_DEVICES"), "MIG-");
}

void check_trespass(const DeviceFacts& facts, Findings& findings) {
    if (facts.trespasses) {
        findings.add({"device.not-requested",
                      Basis::suspicion,
                      concat("the job was given no ", node::device_noun(facts.inventory.stack),
                             ", so any that it uses may be another job's"),
                      {},
                      {{gres_option(facts.inventory.stack), false, "add it to srun or sbatch"}}});
    }
}

// Slurm's index follows gres.conf, which lists devices by address or by file name; either will do.
bool is_granted(const Accelerator& device, const DeviceFacts& facts) {
    const auto& devices = facts.inventory.devices;
    const auto position =
        std::ranges::find_if(devices,
                             [&](const Accelerator& other) {
                                 return other.address == device.address && other.number == device.number;
                             }) -
        devices.begin();
    return std::ranges::any_of(facts.task.gpus,
                               [&](int index) { return index == position || index == device.number; });
}

Finding outside_allocation(const DeviceFacts& facts, const Accelerator& stray,
                           const std::vector<int>& granted) {
    const std::string& variable = facts.visibility.filters.front();
    return {"device.outside-allocation",
            Basis::suspicion,
            concat(variable, " selects a device that Slurm did not give to this job"),
            {{"variable", concat(variable, '=', shell_quote(facts.environment.get(variable)))},
             {"selects", stray.name()}},
            {{concat("export ", variable, '=', index_list(granted)), false,
              "the job's own; in the program, count devices from 0"}}};
}

void check_allocation(const DeviceFacts& facts, Findings& findings) {
    const slurm::Task& task = facts.task;
    const node::Visibility& visibility = facts.visibility;
    if (task.gpus.empty() || !counts_whole_devices(facts)) {
        return;
    }
    if (visibility.openable.size() < task.gpus.size()) {
        findings.add({"device.lost",
                      Basis::suspicion,
                      concat("Slurm gave this task ", count_devices(task.gpus.size(), facts.inventory.stack),
                             ", and it can open only ", visibility.openable.size()),
                      {},
                      {avoid_node(task)},
                      Culprit::node});
        return;
    }
    const bool unconfined = visibility.openable.size() == facts.inventory.devices.size();
    const bool has_steps_list = static_cast<int>(task.gpus.size()) >= task.gpus_on_node;
    const auto stray = std::ranges::find_if(
        visibility.visible, [&](const Accelerator& device) { return !is_granted(device, facts); });
    if (unconfined && has_steps_list && facts.inventory.stack != Stack::cann && visibility.exact &&
        !visibility.filters.empty() && stray != visibility.visible.end()) {
        findings.add(outside_allocation(facts, *stray, task.gpus));
    }
}

void check_npus(const DeviceFacts& facts, Findings& findings) {
    if (!facts.npus.missing.empty() && facts.task.gpus.empty()) {
        findings.add({"device.lost",
                      Basis::suspicion,
                      concat("the node has lost one of the job's NPUs, ", facts.npus.missing.front()),
                      {},
                      {avoid_node(facts.task)},
                      Culprit::node});
    }
    const node::Visibility& visibility = facts.visibility;
    const std::set<int>& granted = facts.npus.positions;
    const auto stray = std::ranges::find_if(visibility.visible, [&](const Accelerator& npu) {
        const auto at = std::ranges::find(visibility.openable, npu.number, &Accelerator::number);
        return !granted.contains(static_cast<int>(at - visibility.openable.begin()));
    });
    if (!granted.empty() && !visibility.filters.empty() && stray != visibility.visible.end()) {
        findings.add(outside_allocation(facts, *stray, {granted.begin(), granted.end()}));
    }
}

void check_workers(const DeviceFacts& facts, Findings& findings) {
    const std::size_t visible = facts.visibility.visible.size();
    const Stack stack = facts.inventory.stack;
    if (const auto& launcher = facts.program.launcher) {
        if (launcher->workers_per_node.value_or(0) > static_cast<long>(visible)) {
            const long workers = launcher->workers_per_node.value_or(0);
            findings.add({"device.too-few",
                          Basis::suspicion,
                          concat(launcher->name, " starts ", workers, " workers, and they have ",
                                 count_devices(visible, stack)),
                          {},
                          {{concat("--gres=", stack == Stack::cann ? "npu:" : "gpu:", workers), false,
                            concat("or start ", visible, visible == 1 ? " worker" : " workers")}}});
        }
        return;
    }
    const std::size_t on_node = std::max(visible, static_cast<std::size_t>(facts.task.gpus_on_node));
    if (facts.distributed && counts_whole_devices(facts) &&
        static_cast<std::size_t>(facts.task.local_tasks) > on_node) {
        findings.add(
            {"device.too-few",
             Basis::suspicion,
             concat(facts.task.local_tasks, " ranks on this node share ", count_devices(on_node, stack)),
             {},
             {{concat("--ntasks-per-node=", on_node), false, "NCCL and HCCL need a device for each rank"}}});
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
        findings.add(
            {"device.peers-confined",
             Basis::suspicion,
             "each rank is confined to its own GPU, which can stop NCCL from reaching the others",
             {{"can_open", concat(visibility.openable.size(), " of the step's ", task.gpus_on_node)}},
             {see_all}});
    } else if (task.local_rank >= static_cast<int>(visibility.visible.size())) {
        findings.add(
            {"device.local-rank",
             Basis::advice,
             concat("SLURM_LOCALID is ", task.local_rank, ", which is not a device number: the task sees ",
                    count_devices(visibility.visible.size(), facts.inventory.stack)),
             {},
             {{"--torch-dist", false, "it sets a LOCAL_RANK that is"}}});
    }
}

void check_slices(const DeviceFacts& facts, Findings& findings) {
    const Strings entries = split(facts.environment.get("CUDA_VISIBLE_DEVICES"), ',');
    const auto slices =
        std::ranges::count_if(entries, [](const std::string& entry) { return entry.starts_with("MIG-"); });
    if (slices > 1 && (facts.distributed || facts.program.launcher)) {
        findings.add({"device.mig-slices",
                      Basis::suspicion,
                      concat("the task has ", slices, " MIG slices, which do not work together as GPUs do"),
                      {},
                      {{"sinfo -o '%P %G'", false, "ask for a GRES type that is a whole GPU"}}});
    }
}

}  // namespace

Findings check_device_use(const DeviceFacts& facts) {
    Findings findings;
    for (const auto check :
         {check_trespass, check_allocation, check_npus, check_workers, check_peers, check_slices}) {
        check(facts, findings);
    }
    return findings;
}

}  // namespace torch_env::checks
