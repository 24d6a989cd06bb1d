// The binding half of the device stage.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "binding/threads.hpp"
#include "core/protocol.hpp"
#include "core/wire.hpp"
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
    const bool sound = std::ssize(tasks) == task.local_tasks &&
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

void redistribute(const TaskSurvey& survey, Tasks& tasks, Json& plan) {
    const auto reason = obstacle(survey, tasks);
    const auto planned = reason ? failure(ErrorKind::other, *reason) : binding::plan(*survey.topology, tasks);
    if (!planned) {
        plan["obstacle"] = planned.error().message;
    } else if (!std::ranges::equal(tasks, *planned, {}, &binding::Task::cpus, &binding::Task::cpus)) {
        tasks = *planned;
        for (const binding::Task& task : tasks) {
            plan["cpus"].push_back(node::cpu_list(task.cpus));
        }
        plan["changes"] = wire::from_patch(binding::describe_binding(tasks, survey.environment));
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

// "device", "cpus" and "threads" are arrays by local rank, each left out where it has nothing to say.
Json plan_tasks(const TaskSurvey& survey, const Json& postings) {
    const Stack stack = survey.stack();
    Tasks tasks = read_postings(postings, stack, survey.task);
    Json plan = Json::object();
    for (std::size_t rank = 0; stack != Stack::cpu && rank < tasks.size(); ++rank) {
        plan["device"].push_back(binding::own_device_index(tasks, rank));
    }
    tasks = binding::with_own_devices(std::move(tasks));
    if (survey.bind && survey.task.local_tasks > 1 && !survey.task.explicit_cpu_bind && stack != Stack::cpu) {
        redistribute(survey, tasks, plan);
    }
    for (std::size_t rank = 0; survey.bind && survey.topology && rank < tasks.size(); ++rank) {
        plan["threads"].push_back(
            binding::thread_count(*survey.topology, tasks[rank].cpus, tasks, survey.task).value_or(0));
    }
    return plan;
}

void settle_binding(const TaskSurvey& survey, const Json& plan, DeviceOutcome& outcome) {
    const slurm::Task& task = survey.task;
    const Environment environment = survey.job.program.environment(survey.environment);
    if (plan.is_null()) {
        return settle_binding(survey, plan_tasks(survey, Json::array({task_posting(survey, environment)})),
                              outcome);
    }
    const auto own = [&](const char* key, const Json& otherwise) {
        return plan.contains(key) && task.local_rank < std::ssize(plan[key]) ? plan[key][task.local_rank]
                                                                             : otherwise;
    };
    const int visible = outcome.visible_devices.empty() ? std::max(task.local_tasks, 1)
                                                        : static_cast<int>(outcome.visible_devices.size());
    outcome.device_index = own("device", task.local_rank).get<int>() % visible;
    if (plan.contains("obstacle")) {
        outcome.findings.not_checked.push_back({"binding", plan["obstacle"]});
    } else if (const Json cpus = own("cpus", Json()); !cpus.is_null()) {
        outcome.cpus = cpus_in(cpus);
        outcome.changes.merge(wire::to_patch(plan["changes"]));
    }
    if (const int threads = own("threads", 0);
        threads > 0 && !environment.has("OMP_NUM_THREADS") && !may_start_workers(survey, threads)) {
        outcome.changes["OMP_NUM_THREADS"] = outcome.changes[protocol::own_threads_variable] =
            std::to_string(threads);
    }
}

}  // namespace torch_env::devices
