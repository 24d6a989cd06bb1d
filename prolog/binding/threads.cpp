#include "binding/threads.hpp"

#include <algorithm>

#include "core/check.hpp"

namespace torch_env::binding {

const Check binding_openmp_pinning({
    .id = "binding.openmp-pinning",
    .needs = Needs::task,
    .text = R"(
OMP_PROC_BIND, OMP_PLACES, GOMP_CPU_AFFINITY or KMP_AFFINITY is set. As PyTorch loads, the OpenMP runtime pins Python's main thread to one core, and every DataLoader worker inherits that one core.

Unset the variable, or set `OMP_PROC_BIND=false`. The task is already bound to its own cores.)",
});

const Check binding_fewer_cpus({
    .id = "binding.fewer-cpus",
    .needs = Needs::task,
    .text = R"(
The job asked for several CPUs for each task, and this step's tasks have fewer. In some Slurm releases, from 22.05, `srun` does not inherit `--cpus-per-task` from `sbatch`.

Repeat the option: `srun --cpus-per-task=$SLURM_CPUS_PER_TASK`.)",
});

const Check binding_too_many_threads({
    .id = "binding.too-many-threads",
    .needs = Needs::task,
    .text = R"(
OMP_NUM_THREADS is larger than the number of CPUs that the task has, so its threads wait for each other.

Unset it, and PyTorch counts the task's cores; or ask for more CPUs with `--cpus-per-task`.)",
});

namespace {

Strings pinning_variables(const Environment& environment) {
    const std::string bind = to_lower(trim(environment.get("OMP_PROC_BIND")));
    const std::string intel = to_lower(environment.get("KMP_AFFINITY"));
    Strings names;
    for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"}) {
        if (bind != "false" && !environment.get(name).empty()) {
            names.emplace_back(name);
        }
    }
    for (const char* type : {"compact", "scatter", "balanced", "explicit"}) {
        if (contains(intel, type) && !contains(names, "KMP_AFFINITY")) {
            names.emplace_back("KMP_AFFINITY");
        }
    }
    return names;
}

}  // namespace

std::optional<int> thread_count(const node::Topology& topology, const CpuSet& cpus,
                                const std::vector<Task>& tasks, const slurm::Task& task) {
    if (cpus.empty() || tasks.empty()) {
        return std::nullopt;
    }
    const auto sharers =
        std::ranges::count_if(tasks, [&](const Task& other) { return other.cpus.contains(*cpus.begin()); });
    const int cores = topology.count_cores(cpus) / static_cast<int>(std::max<long>(sharers, 1));
    // Without task/affinity or cgroups, the mask is the whole node whatever the step holds.
    const int held = task.cpus_on_node ? *task.cpus_on_node / task.local_tasks : cores;
    const int share = std::max(std::min(cores, held), 1);
    return share < topology.count_cores(cpus) ? std::optional(share) : std::nullopt;
}

Patch describe_binding(const std::vector<Task>& tasks, const Environment& environment) {
    if (!environment.has("SLURM_CPU_BIND")) {
        return {};
    }
    Strings masks;
    for (const Task& task : tasks) {
        masks.push_back(node::cpu_mask(task.cpus));
    }
    const std::string list = join(masks, ",");
    const bool verbose = environment.get("SLURM_CPU_BIND").starts_with("verbose");
    return {{"SLURM_CPU_BIND", fmt::format("{},mask_cpu:{}", verbose ? "verbose" : "quiet", list)},
            {"SLURM_CPU_BIND_TYPE", "mask_cpu:"},
            {"SLURM_CPU_BIND_LIST", list}};
}

Findings check_threads(const CpuSet& cpus, const slurm::Task& task, const Environment& environment) {
    Findings findings;
    const auto count = static_cast<long>(cpus.size());
    const Evidence mask{
        "task_has", fmt::format("{}{}{}", count, count == 1 ? " CPU: " : " CPUs: ", node::cpu_list(cpus))};
    if (const Strings pinning = pinning_variables(environment); !pinning.empty() && count > 1) {
        findings.add({binding_openmp_pinning,
                      Basis::suspicion,
                      fmt::format("{} pins Python to one core, and every DataLoader worker inherits that",
                                  pinning.front()),
                      {{"variable",
                        fmt::format("{}={}", pinning.front(), shell_quote(environment.get(pinning.front())))},
                       mask},
                      {{"unset " + join(pinning, " ")}}});
    }
    const long threads = parse_integer(trim(environment.get("OMP_NUM_THREADS"))).value_or(0);
    if (task.step == slurm::Step::srun && !task.explicit_cpu_bind && task.cpus_per_task.value_or(0) > count) {
        const int asked = task.cpus_per_task.value_or(0);
        findings.add(
            {binding_fewer_cpus,
             Basis::suspicion,
             fmt::format("the job asked for {} CPUs for each task, and srun gave this one {}", asked, count),
             {mask},
             {{fmt::format("srun --cpus-per-task={} COMMAND", asked), false,
               "srun does not inherit it from sbatch"}}});
    } else if (threads > count) {
        findings.add({binding_too_many_threads,
                      Basis::suspicion,
                      fmt::format("OMP_NUM_THREADS is {}, more than the task has CPUs", threads),
                      {mask},
                      {{"unset OMP_NUM_THREADS", false, "PyTorch then counts the task's cores"}}});
    }
    return findings;
}

}  // namespace torch_env::binding
