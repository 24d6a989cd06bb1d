#include "slurm/task.hpp"

#include <algorithm>

#include "slurm/request.hpp"

namespace torch_env::slurm {
namespace {

constexpr long interactive_step_id = 0xfffffffa;
constexpr long batch_step_id = 0xfffffffb;

std::optional<int> number(const Environment& environment, std::string_view name) {
    const auto value = parse_integer(environment.get(name));
    return value && *value >= 0 ? std::optional(static_cast<int>(*value)) : std::nullopt;
}

Step step_of(const Environment& environment) {
    // salloc's shell has a job but, on the submit host, no slurmd.
    if (!environment.has("SLURM_JOB_ID") ||
        !(environment.has("SLURMD_NODENAME") || environment.has("SLURM_STEP_ID") ||
          environment.has("SLURM_PROCID"))) {
        return Step::none;
    }
    const long id = parse_integer(environment.get("SLURM_STEP_ID")).value_or(batch_step_id);
    return id == batch_step_id ? Step::batch : id == interactive_step_id ? Step::interactive : Step::srun;
}

void read_ranks(const Environment& environment, Task& task) {
    task.rank = number(environment, "SLURM_PROCID").value_or(0);
    task.tasks = number(environment, "SLURM_STEP_NUM_TASKS").value_or(1);
    task.node_rank = number(environment, "SLURM_NODEID").value_or(0);
    task.nodes = number(environment, "SLURM_STEP_NUM_NODES").value_or(1);
    task.local_rank = number(environment, "SLURM_LOCALID").value_or(0);
    task.local_tasks = std::max(count_on_node(environment.get("SLURM_STEP_TASKS_PER_NODE"), task.node_rank),
                                task.local_rank + 1);
}

void read_gpus(const Environment& environment, Task& task) {
    // An inner step inherits SLURM_JOB_GPUS from the batch script's node.
    for (const std::string& entry :
         split(environment.get(task.step == Step::srun ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS"), ',')) {
        if (const long index = parse_integer(entry).value_or(-1); index >= 0) {
            task.gpus.push_back(static_cast<int>(index));
        }
    }
    task.gpus_on_node = number(environment, "SLURM_GPUS_ON_NODE").value_or(0);
    task.shares_gpu = number(environment, "SLURM_SHARDS_ON_NODE").value_or(0) > 0 ||
                      environment.has("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");

    const Asked by_job = accelerators_asked({{"gpus", environment.get("SLURM_GPUS")},
                                             {"gpus-per-node", environment.get("SLURM_GPUS_PER_NODE")},
                                             {"gpus-per-task", environment.get("SLURM_GPUS_PER_TASK")}});
    // Another component of a heterogeneous job may have them.
    task.job_has_gpus = task.was_given_gpus() || !environment.get("SLURM_JOB_GPUS").empty() ||
                        by_job == Asked::some || number(environment, "SLURM_HET_SIZE").value_or(0) > 1;
}

}  // namespace

int count_on_node(std::string_view list, int node_rank) {
    long nodes = 0;
    for (const std::string& entry : split(list, ',')) {
        const Strings parts = split(replace_all(replace_all(entry, "(", ""), ")", ""), 'x', Empty::keep);
        nodes += parts.size() > 1 ? parse_integer(parts[1]).value_or(1) : 1;
        if (node_rank < nodes) {
            return static_cast<int>(parse_integer(parts.front()).value_or(1));
        }
    }
    return 1;
}

Task read_task(const Environment& environment, std::optional<Step> step) {
    Task task{.step = step.value_or(step_of(environment))};
    if (!task.in_job()) {
        return task;
    }
    task.job_id = environment.get("SLURM_JOB_ID");
    task.node = environment.get("SLURMD_NODENAME");
    task.partition = environment.get("SLURM_JOB_PARTITION");
    task.cpus_per_task = number(environment, "SLURM_CPUS_PER_TASK");
    task.cpus_on_node = number(environment, "SLURM_CPUS_ON_NODE");
    if (task.step == Step::srun) {
        read_ranks(environment, task);
    }
    task.job_cpus_on_node = count_on_node(environment.get("SLURM_JOB_CPUS_PER_NODE"), task.node_rank);
    read_gpus(environment, task);
    for (const char* name : {"PATH", "SLURM_CONF", "SLURM_CONF_SERVER"}) {
        task.client_environment.apply({{name, environment.find(name)}});
    }
    return task;
}

}  // namespace torch_env::slurm
