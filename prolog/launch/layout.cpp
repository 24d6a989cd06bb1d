#include "launch/layout.hpp"

#include <algorithm>

#include "batch/foresight.hpp"
#include "batch/value.hpp"
#include "program/own_run.hpp"
#include "slurm/candidates.hpp"

namespace torch_env::launch {
namespace {

using Count = std::optional<long>;

Count option_count(const slurm::Options& options, const char* name) {
    const std::string value = slurm::option_of(options, name);
    return parse_integer(value.substr(value.rfind(':') + 1));  // a100:2
}

// On each node.
Count gpus_asked(const slurm::Options& options, Count nodes) {
    if (options.contains("exclusive")) {
        return std::nullopt;
    }
    long in_gres = 0;
    for (const slurm::Gres& gres : slurm::parse_gres(slurm::option_of(options, "gres"))) {
        in_gres += gres.name == "gpu" ? gres.count : 0;
    }
    return in_gres > 0                         ? in_gres
           : options.contains("gpus-per-node") ? option_count(options, "gpus-per-node")
           : nodes == 1                        ? option_count(options, "gpus")
                                               : std::nullopt;
}

void count_tasks(const slurm::Options& options, const Environment& of_srun, Layout& layout) {
    const auto inherited = [&of_srun](const char* name) { return parse_integer(of_srun.get(name)); };
    const Count tasks =
        options.contains("ntasks") ? option_count(options, "ntasks") : inherited("SLURM_NTASKS");
    const bool has_tasks = options.contains("ntasks") || of_srun.has("SLURM_NTASKS");
    const char* const per_node = options.contains("tasks-per-node") ? "tasks-per-node" : "ntasks-per-node";
    const Count on_each = options.contains(per_node)             ? option_count(options, per_node)
                          : of_srun.has("SLURM_NTASKS_PER_NODE") ? inherited("SLURM_NTASKS_PER_NODE")
                                                                 : 1;
    const bool picks_nodes = has_option_among(options, "nodelist exclude relative");
    layout.nodes = options.contains("nodes") ? batch::node_count(options)
                   : picks_nodes             ? std::nullopt
                                             : layout.job_nodes;
    const Count product = layout.nodes && on_each ? Count(*layout.nodes * *on_each) : std::nullopt;
    // Slurm's releases differ in what they make of options that contradict the job's number of tasks.
    const bool contradicts =
        has_tasks && !options.contains("ntasks") &&
        (layout.nodes != layout.job_nodes || (options.contains(per_node) && tasks != product));
    if (contradicts || has_option_among(options, "ntasks-per-gpu ntasks-per-socket ntasks-per-core")) {
        layout.tasks.reset();
    } else {
        const bool gpus_decide = options.contains("gpus-per-task") && !options.contains(per_node);
        layout.tasks = has_tasks ? tasks : gpus_decide ? std::nullopt : product;
    }
    if (layout.tasks == 1 || (layout.tasks && layout.tasks < layout.nodes)) {
        layout.nodes = layout.tasks;
    } else if (!layout.tasks && has_tasks && !options.contains("nodes")) {
        layout.nodes.reset();
    }
}

// The variables by which a program such as Lightning learns of the step, unless the script changes them
// later.
void describe_step(const slurm::Options& options, const Environment& of_srun, Layout& layout) {
    const auto tell = [&](const char* name, const std::optional<std::string>& value) {
        const std::optional<std::string> own = layout.environment.find(name);
        if (own == of_srun.find(name) || (own && !is_known(*own) && (of_srun.has(name) || value))) {
            layout.environment.apply({{name, value}});
        }
    };
    const auto given = [&](const char* option, const char* name) {
        return options.contains(option) ? options.at(option) : of_srun.find(name);
    };
    tell("SLURM_NTASKS", batch::Value::of(layout.tasks).shown());
    tell("SLURM_NNODES", batch::Value::of(layout.nodes).shown());
    tell("SLURM_JOB_NAME", given("job-name", "SLURM_JOB_NAME"));
    tell("SLURM_NTASKS_PER_NODE",
         given(options.contains("tasks-per-node") ? "tasks-per-node" : "ntasks-per-node",
               "SLURM_NTASKS_PER_NODE"));
}

void enter_step(const slurm::Options& options, const Environment& of_srun, Layout& layout) {
    layout.in_step = true;
    layout.has_dist = layout.has_dist || batch::has_dist_option(options, of_srun);
    count_tasks(options, of_srun, layout);
    describe_step(options, of_srun, layout);
    layout.cpus.reset();
    if (has_option_among(options, "gpu-bind ntasks-per-gpu") || of_srun.has("SLURM_GPU_BIND")) {
        layout.gpus.reset();
    } else if (options.contains("gpus-per-task") || of_srun.has("SLURM_GPUS_PER_TASK")) {
        layout.gpus = option_count(options, "gpus-per-task");
    } else if (slurm::accelerators_asked(options) != slurm::Asked::nothing) {
        layout.gpus = gpus_asked(options, layout.nodes);
    }
}

Layout of_running_step(const Job& job, Layout layout) {
    const slurm::Task& task = job.request.task;
    layout.in_step = true;
    layout.job_nodes = parse_integer(layout.environment.get("SLURM_JOB_NUM_NODES"));
    layout.nodes = task.nodes;
    layout.tasks = task.tasks;
    if (!task.gpus.empty() && !task.shares_gpu) {
        layout.gpus = std::ssize(task.gpus);
    }
    if (task.cpus_on_node) {
        layout.cpus = std::max(*task.cpus_on_node / task.local_tasks, 1);
    }
    // Other steps of the job are out of sight. Its script's reading has seen them.
    layout.has_company = layout.has_company || layout.nodes != layout.job_nodes;
    layout.is_whole_job = layout.is_whole_job && !layout.has_company;
    return layout;
}

// The batch script's own, or that of an srun that makes its allocation.
void allocate(const Job& job, const Environment& of_job, Layout& layout) {
    const slurm::Task& task = job.request.task;
    layout.job_nodes = parse_integer(of_job.get("SLURM_JOB_NUM_NODES"));
    layout.nodes = layout.tasks = 1;
    if (task.asked.empty()) {
        layout.gpus = task.gpus_on_node > 0 && !task.shares_gpu ? Count(task.gpus_on_node) : std::nullopt;
        layout.cpus = task.cpus_on_node;
    } else {
        layout.gpus = gpus_asked(task.asked, layout.job_nodes);
    }
}

}  // namespace

bool has_option_among(const slurm::Options& options, std::string_view names) {
    return std::ranges::any_of(options, [names](const auto& one) { return is_one_of(one.first, names); });
}

bool is_known(std::string_view word) {
    return batch::Value::from_shown(word).is_known();
}

std::string counted(long count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::optional<std::string> Layout::value_of(std::string_view variable) const {
    const std::optional<std::string> value = environment.find(variable);
    return value && is_known(*value) ? value : std::nullopt;
}

std::string Layout::text() const {
    const std::string where = nodes ? " on " + counted(*nodes, "node") : "";
    return !in_step ? "no srun, so it runs once, on the job's first node"
                    : (tasks ? counted(*tasks, "task") : "tasks") + where;
}

bool runs_here(const Job& job) {
    const auto& step = job.line.step;
    const bool may_go_elsewhere = step &&
                                  has_option_among(step->options, "nodes ntasks nodelist exclude relative") &&
                                  parse_integer(step->environment.get("SLURM_JOB_NUM_NODES")) != 1;
    return job.machine->kind == nullptr && !job.is_before_queue() && !may_go_elsewhere;
}

std::optional<Layout> layout_of(const Job& job) {
    const slurm::Task& task = job.request.task;
    const batch::Command& line = job.line;
    const std::string client = slurm::option_of(task.asked, "client");
    const bool is_line = !line.words.empty();
    // `torch-env run` cannot see the script around it.
    const bool is_own_command = !is_line && (job.request.starts_task || !client.empty());
    Layout layout{.has_dist = job.request.distributed || line.environment.has(program::profile_of_line),
                  .is_direct = is_line ? line.starts_step : is_own_command,
                  .is_whole_job = is_line ? line.is_whole_job : is_own_command,
                  .has_company = is_line ? line.has_company : !is_own_command,
                  .environment = job.program_environment()};
    const bool in_step = client.empty() ? task.step == slurm::Step::srun : client == "srun";
    if ((client.empty() && task.job_id.empty()) || client == "salloc" || task.asked.contains("hetjob") ||
        layout.environment.has("SLURM_HET_SIZE") || (line.step && (in_step || !line.step->is_known)) ||
        (client.empty() && task.step == slurm::Step::interactive)) {
        return std::nullopt;
    }
    if (!is_line) {
        layout.environment.apply(batch::foresee_job(task.asked, layout.environment));
    }
    if (in_step && client.empty()) {
        layout = of_running_step(job, layout);
    } else if (in_step) {
        slurm::Options as_job = task.asked;
        as_job["client"] = "sbatch";
        Environment of_job;
        of_job.apply(batch::foresee_job(as_job, {}));
        allocate(job, of_job, layout);
        enter_step(task.asked, {}, layout);
    } else {
        allocate(job, line.step ? line.step->environment : layout.environment, layout);
        if (line.step) {
            enter_step(line.step->options, line.step->environment, layout);
        }
    }
    layout.has_dist = layout.has_dist && layout.in_step;
    layout.is_direct = layout.is_direct && layout.in_step;
    if (layout.has_dist) {
        Patch of_dist = batch::foresee_step({{"torch-dist", ""}}, layout.environment);
        of_dist.erase("SLURM_NTASKS");
        layout.environment.apply(of_dist);
    }
    return layout;
}

}  // namespace torch_env::launch
