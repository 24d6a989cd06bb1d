// A job that is submitted from inside another keeps those of its variables that it does not replace, and srun
// takes them for options.
#include <algorithm>

#include "launch/checks.hpp"
#include "launch/launch.hpp"
#include "node/cpu_set.hpp"
#include "slurm/candidates.hpp"

namespace torch_env::launch {

const Check setting_outer_job({
    .id = "setting.outer-job",
    .needs = Needs::command,
    .packages = Packages::none,
    .same_on_all_nodes = true,
    .text = R"(
The job was submitted from inside another, such as a shell of `salloc` or `srun --pty`, and has inherited a Slurm variable that contradicts its own request. `srun` takes the variable for an option, and fails: with "mutually exclusive", "More processors requested than permitted", "Invalid generic resource" or "CPU binding outside of job step allocation".

Unset the variable in the script, before `srun`, or submit from a shell that is in no job.)",
});

namespace {

struct Leftover {
    std::string variables;  // to unset
    bool is_fatal = false;
    std::string summary;
};

struct Srun {
    const batch::Step& step;
    const Job& job;

    bool is_given(std::string_view options) const { return has_option_among(step.options, options); }
    std::optional<long> number(const char* name) const {
        const std::string value = step.environment.get(name);
        return parse_integer(value.substr(value.rfind(':') + 1));
    }
    bool has_started() const { return !job.is_before_queue(); }
};

std::optional<Leftover> of_memory(const Srun& srun) {
    constexpr std::string_view all = "SLURM_MEM_PER_CPU SLURM_MEM_PER_GPU SLURM_MEM_PER_NODE";
    Strings set = split(all, ' ');
    std::erase_if(set, [&srun](const std::string& name) { return !srun.step.environment.has(name); });
    if (set.size() < 2 || srun.is_given("mem mem-per-cpu mem-per-gpu")) {
        return std::nullopt;
    }
    return {
        {std::string(all), true, fmt::format("srun refuses to start with both {} set", join(set, " and "))}};
}

std::optional<Leftover> of_tasks(const Srun& srun, const Layout& layout) {
    const slurm::Options& asked = srun.job.request.task.asked;
    const long tasks = srun.number("SLURM_NTASKS").value_or(0);
    if (srun.is_given("ntasks overcommit") || srun.step.environment.has("SLURM_OVERCOMMIT") ||
        !layout.job_nodes) {
        return std::nullopt;
    }
    long cpus = 0;
    for (int node = 0; node < *layout.job_nodes; ++node) {
        cpus += slurm::count_on_node(srun.step.environment.get("SLURM_JOB_CPUS_PER_NODE"), node);
    }
    const bool is_inherited =
        !srun.has_started() && srun.step.environment.has("SLURM_JOB_ID") &&
        std::ranges::none_of(asked, [](const auto& one) { return contains(one.first, "tasks"); });
    if (srun.has_started() ? tasks <= cpus : !is_inherited || tasks <= layout.job_nodes) {
        return std::nullopt;
    }
    return {{"SLURM_NTASKS SLURM_NPROCS SLURM_NTASKS_PER_NODE", srun.has_started(),
             fmt::format("srun will ask for {} tasks, by SLURM_NTASKS, and the job {}", tasks,
                         srun.has_started() ? "has " + counted(cpus, "CPU") : "asks for none")}};
}

std::optional<Leftover> of_gpus(const Srun& srun, const Layout& layout) {
    const slurm::Task& task = srun.job.request.task;
    if (slurm::accelerators_asked(srun.step.options) != slurm::Asked::nothing) {
        return std::nullopt;
    }
    const long held = srun.has_started() ? task.gpus_on_node : layout.gpus.value_or(0);
    for (const char* name : {"SLURM_GPUS_PER_NODE", "SLURM_GPUS"}) {
        const bool is_comparable = layout.job_nodes == 1 || std::string_view(name) != "SLURM_GPUS";
        if (is_comparable && held > 0 && srun.number(name) > held) {
            return {{name, srun.has_started(),
                     fmt::format("srun will ask for {} GPUs, by {}, and the job has {}",
                                 srun.number(name).value_or(0), name, held)}};
        }
    }
    return std::nullopt;
}

// Whether every CPU of the masks is one of ours.
bool masks_fit(const std::string& list) {
    const node::CpuSet own = node::current_cpus().value_or(node::CpuSet{});
    for (const std::string& mask : split(replace_all(list, "0x", ""), ',')) {
        for (std::size_t bit = 0; bit < mask.size() * 4; ++bit) {
            const long digit = parse_integer(mask.substr(mask.size() - 1 - bit / 4, 1), 16).value_or(0);
            if ((static_cast<unsigned long>(digit) >> (bit % 4) & 1U) != 0 &&
                !own.contains(static_cast<int>(bit))) {
                return false;
            }
        }
    }
    return true;
}

std::optional<Leftover> of_cpus(const Srun& srun) {
    const Environment& environment = srun.step.environment;
    if (contains(environment.get("SLURM_CPU_BIND"), "mask_cpu:") && environment.has("SLURM_STEP_NUM_TASKS") &&
        !srun.is_given("cpu-bind cpu_bind") &&
        !(srun.has_started() && masks_fit(environment.get("SLURM_CPU_BIND_LIST")))) {
        return {{"SLURM_CPU_BIND SLURM_CPU_BIND_LIST SLURM_CPU_BIND_TYPE", false,
                 "srun will bind its tasks to the CPUs of an outer step, by SLURM_CPU_BIND"}};
    }
    for (const slurm::Gres& tres : slurm::parse_gres(environment.get("SLURM_TRES_PER_TASK"))) {
        if (const auto cpus = srun.number("SLURM_CPUS_PER_TASK"); srun.has_started() && tres.name == "cpu" &&
                                                                  cpus && *cpus != tres.count &&
                                                                  !srun.is_given("cpus-per-task")) {
            return {{"SLURM_TRES_PER_TASK", false,
                     "SLURM_CPUS_PER_TASK and SLURM_TRES_PER_TASK disagree, which srun rejects"}};
        }
    }
    return std::nullopt;
}

Findings find_leftovers(const Launch& launch) {
    const std::optional<batch::Step>& step = launch.job.line.step;
    if (!step || !launch.layout) {
        return {};
    }
    const Srun srun{*step, launch.job};
    std::optional<Leftover> gravest;
    Strings variables;
    for (const std::optional<Leftover>& one :
         {of_memory(srun), of_tasks(srun, *launch.layout), of_gpus(srun, *launch.layout), of_cpus(srun)}) {
        if (one) {
            variables.push_back(one->variables);
            gravest = !gravest || (one->is_fatal && !gravest->is_fatal) ? one : gravest;
        }
    }
    if (!gravest) {
        return {};
    }
    return {{{setting_outer_job,
              proof_if(gravest->is_fatal),
              gravest->summary,
              {{"cause", "a job keeps the Slurm variables of the one from which it is submitted"}},
              {{"unset " + join(variables, " "), false, "in the script, before srun"}}}}};
}

const Inspection<Launch> of_leftovers(setting_outer_job, find_leftovers);

}  // namespace
}  // namespace torch_env::launch
