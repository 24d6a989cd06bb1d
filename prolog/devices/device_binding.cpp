// The binding half of the device stage.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "binding/threads.hpp"
#include "core/protocol.hpp"
#include "devices/devices.hpp"

namespace torch_env::devices {
namespace {

using Tasks = std::vector<binding::Task>;

node::CpuSet cpus_in(const Json& list) {
    return node::parse_cpu_list(list.get<std::string>()).value_or(node::CpuSet{});
}

// Empty unless every task's posting is there and sound.
Tasks read_postings(const Json& postings, Stack stack, const slurm::Task& task) try {
    Tasks tasks;
    for (const Json& posting : postings) {
        binding::Task& peer = tasks.emplace_back(binding::Task{cpus_in(posting.at("cpus"))});
        for (const Json& device : posting.value(std::string(stack_name(stack)), Json::array())) {
            peer.devices.push_back({device.at(0), cpus_in(device.at(1))});
        }
    }
    const bool sound = static_cast<int>(tasks.size()) > task.local_rank &&
                       std::ranges::none_of(tasks, &node::CpuSet::empty, &binding::Task::cpus);
    return sound ? tasks : Tasks{};
} catch (const Json::exception&) {
    return {};
}

// Without task/affinity or cgroups every mask is the whole node, other jobs' cores included.
bool masks_exceed_step(const node::Topology& topology, const Tasks& tasks, const slurm::Task& task) {
    const bool alike =
        std::ranges::all_of(tasks, [&](const auto& peer) { return peer.cpus == tasks.front().cpus; });
    return alike && task.cpus_on_node && topology.count_cores(tasks.front().cpus) > *task.cpus_on_node;
}

// Why the tasks must stay where Slurm put them, though we were asked to move them.
std::optional<std::string> obstacle(const TaskSurvey& survey, const Tasks& tasks) {
    if (!survey.topology) {
        return survey.topology.error().message;
    }
    if (!is_one_of(survey.environment.find("SLURM_MEM_BIND_TYPE").value_or("none"), "none")) {
        return "--mem-bind has tied the tasks' memory to the places that Slurm gave them";
    }
    if (tasks.empty()) {
        return "the CPUs of the node's other tasks are not known";
    }
    if (std::ranges::all_of(tasks, [](const binding::Task& task) { return task.local_cpus().empty(); })) {
        return "it is not known which CPUs are near the tasks' devices";
    }
    if (masks_exceed_step(*survey.topology, tasks, survey.task)) {
        return "Slurm does not confine this step, so it is not known which CPUs are its own";
    }
    return std::nullopt;
}

void redistribute(const TaskSurvey& survey, Tasks& tasks, DeviceOutcome& outcome) {
    if (const auto reason = obstacle(survey, tasks)) {
        outcome.findings.not_checked.push_back({"binding", *reason});
        return;
    }
    const auto planned = binding::plan(*survey.topology, tasks);
    if (!planned) {
        outcome.findings.not_checked.push_back({"binding", planned.error().message});
    } else if (!std::ranges::equal(tasks, *planned, {}, &binding::Task::cpus, &binding::Task::cpus)) {
        tasks = *planned;
        outcome.cpus = tasks[survey.task.local_rank].cpus;
        outcome.changes.merge(binding::describe_binding(tasks, survey.environment));
    }
}

// Whatever the task starts inherits the count, and would otherwise choose its own. One thread suits any
// worker.
bool may_start_workers(const TaskSurvey& survey, int threads) {
    const program::Program& program = survey.job.program;
    return survey.task.step != slurm::Step::srun ||
           (threads > 1 &&
            (survey.task.local_tasks == 1 || program.launcher || survey.is_script() ||
             program.kind == program::Kind::container || survey.may_set_variable("OMP_NUM_THREADS")));
}

// The visible devices as the plan sees them.
std::vector<binding::Device> placed_devices(const node::Visibility& visibility) {
    const bool one_place = std::ranges::all_of(visibility.openable, [&](const node::Accelerator& device) {
        return device.cpus == visibility.openable.front().cpus;
    });
    std::vector<binding::Device> devices;
    for (const node::Accelerator& device : visibility.visible) {
        devices.push_back({device.name(), visibility.exact || one_place ? device.cpus : node::CpuSet{}});
    }
    return devices;
}

}  // namespace

std::vector<binding::Device> devices_in_sight(const node::Accelerators& accelerators,
                                              const Environment& environment) {
    std::vector<binding::Device> most;
    for (const node::Inventory* inventory : accelerators.present()) {
        auto devices = placed_devices(node::visible_devices(*inventory, environment));
        if (devices.size() > most.size()) {
            most = std::move(devices);
        }
    }
    return most;
}

Json task_posting(const TaskSurvey& survey, const Environment& environment) {
    Json posting = {{"cpus", node::cpu_list(survey.cpus)}};
    const Environment filtered = with_granted_devices(survey, environment);
    for (const node::Inventory* inventory : survey.accelerators.present()) {
        Json devices = Json::array();
        for (const binding::Device& device : placed_devices(node::visible_devices(*inventory, filtered))) {
            devices.push_back(Json::array({device.name, node::cpu_list(device.cpus)}));
        }
        posting[std::string(stack_name(inventory->stack))] = std::move(devices);
    }
    return posting;
}

void settle_binding(const TaskSurvey& survey, const Json& postings, DeviceOutcome& outcome) {
    const slurm::Task& task = survey.task;
    const Stack stack = survey.stack();
    const Environment environment = survey.job.program.environment(survey.environment);
    const bool alone = task.local_tasks == 1 && postings.size() <= 1;
    Tasks tasks =
        read_postings(alone ? Json::array({task_posting(survey, environment)}) : postings, stack, task);

    const int visible = outcome.visible_devices.empty() ? std::max(task.local_tasks, 1)
                                                        : static_cast<int>(outcome.visible_devices.size());
    outcome.device_index =
        (tasks.empty() || stack == Stack::cpu ? task.local_rank
                                              : binding::own_device_index(tasks, task.local_rank)) %
        visible;
    tasks = binding::with_own_devices(std::move(tasks));

    if (survey.bind && !alone && !task.explicit_cpu_bind && stack != Stack::cpu) {
        redistribute(survey, tasks, outcome);
    }
    const node::CpuSet& cpus = outcome.cpus ? *outcome.cpus : survey.cpus;
    if (survey.bind && survey.topology && !environment.has("OMP_NUM_THREADS")) {
        const auto threads = binding::thread_count(*survey.topology, cpus, tasks, task);
        if (threads && !may_start_workers(survey, *threads)) {
            outcome.changes["OMP_NUM_THREADS"] = outcome.changes[protocol::own_threads_variable] =
                std::to_string(*threads);
        }
    }
}

}  // namespace torch_env::devices
