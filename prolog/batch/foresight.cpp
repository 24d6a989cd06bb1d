#include "batch/foresight.hpp"

#include <algorithm>

#include "batch/value.hpp"
#include "slurm/candidates.hpp"

namespace torch_env::batch {
namespace {

constexpr std::string_view set_by_dist =
    "MASTER_ADDR MASTER_PORT RANK WORLD_SIZE LOCAL_RANK LOCAL_WORLD_SIZE NODE_RANK PET_NNODES PET_NODE_RANK "
    "PET_MASTER_ADDR PET_MASTER_PORT PET_NPROC_PER_NODE";

bool has_any_option(const slurm::Options& options, std::string_view names) {
    return std::ranges::any_of(options, [names](const auto& one) { return is_one_of(one.first, names); });
}

// Without -N, Slurm takes as many nodes as the tasks and GPUs need.
std::optional<long> nodes_of_job(const slurm::Options& options) {
    const std::optional<long> tasks = parse_integer(slurm::option_of(options, "ntasks"));
    const bool names_several =
        slurm::option_of(options, "nodelist").find_first_of(",[/") != std::string::npos;
    if (names_several || options.contains("nodefile")) {
        return std::nullopt;
    }
    if (const std::optional<long> nodes = node_count(options)) {
        return std::min(*nodes, tasks.value_or(*nodes));
    }
    return tasks == 1 || !has_any_option(options, "nodes ntasks gpus") ? std::optional(1L) : std::nullopt;
}

}  // namespace

std::optional<long> node_count(const slurm::Options& options) {
    const auto [least, most] = slurm::node_range(options);
    return least == most ? least : std::nullopt;
}

Patch foresee_job(const slurm::Options& options, const Environment& submitter) {
    const std::string client = slurm::option_of(options, "client");
    if (client != "sbatch") {
        return client == "srun" ? foresee_step(options, submitter) : Patch{};
    }
    Patch patch{
        {"SLURM_NODEID", "0"}, {"SLURM_PROCID", "0"}, {"SLURM_LOCALID", "0"}, {"ENVIRONMENT", "BATCH"}};
    const auto number = [&options](const char* name) {
        return parse_integer(slurm::option_of(options, name));
    };
    const auto set = [&patch](std::string_view names, std::optional<long> value) {
        for (const std::string& name : split(names, ' ')) {
            patch[name] = Value::of(value).shown();
        }
    };
    const std::optional<long> nodes = nodes_of_job(options);
    if (nodes || submitter.has("SLURM_NNODES")) {
        set("SLURM_NNODES SLURM_JOB_NUM_NODES", nodes);
    }
    const std::optional<long> on_each =
        number("ntasks-per-node") ? number("ntasks-per-node") : number("tasks-per-node");
    if (on_each) {
        set("SLURM_NTASKS_PER_NODE", on_each);
    }
    if (options.contains("ntasks")) {
        set("SLURM_NTASKS SLURM_NPROCS", number("ntasks"));
    } else if (on_each && nodes) {
        set("SLURM_NTASKS SLURM_NPROCS", *on_each * *nodes);
    } else if (on_each ||
               has_any_option(options, "ntasks-per-gpu ntasks-per-socket ntasks-per-core gpus-per-task")) {
        set("SLURM_NTASKS SLURM_NPROCS", std::nullopt);
    }
    for (const auto& [option, name] : {std::pair("mem", "SLURM_MEM_PER_NODE"),
                                       {"mem-per-cpu", "SLURM_MEM_PER_CPU"},
                                       {"mem-per-gpu", "SLURM_MEM_PER_GPU"},
                                       {"gpus", "SLURM_GPUS"},
                                       {"gpus-per-node", "SLURM_GPUS_PER_NODE"},
                                       {"gpus-per-task", "SLURM_GPUS_PER_TASK"}}) {
        // --mem=0 asks for all that the node has, and sets nothing.
        if (options.contains(option) && !options.at(option).starts_with('0')) {
            set(name, std::nullopt);
        }
    }
    if (options.contains("job-name") || submitter.has("SLURM_JOB_NAME")) {
        patch["SLURM_JOB_NAME"] =
            options.contains("job-name") ? options.at("job-name") : Value::unknown().shown();
    }
    if (options.contains("torch-dist")) {
        patch[dist_option_variable] = "";
    }
    return patch;
}

Strings left_unset(const slurm::Options& options, const Environment& submitter) {
    Strings names;
    for (const auto& [name, those_that_set_it] : {std::pair("SLURM_ARRAY_TASK_ID", "array"),
                                                  {"SLURM_CPUS_PER_TASK", "cpus-per-task tres-per-task"},
                                                  {"SLURM_GPUS_PER_NODE", "gpus-per-node"},
                                                  {"SLURM_NTASKS_PER_NODE", "ntasks-per-node tasks-per-node"},
                                                  {"SLURM_NTASKS",
                                                   "ntasks ntasks-per-node tasks-per-node ntasks-per-gpu "
                                                   "ntasks-per-socket ntasks-per-core gpus-per-task"}}) {
        if (slurm::option_of(options, "client") == "sbatch" && !has_any_option(options, those_that_set_it) &&
            !submitter.has(name)) {
            names.emplace_back(name);
        }
    }
    return names;
}

Patch differing_among(const slurm::Task& task) {
    const bool has_several = task.step == slurm::Step::srun && task.tasks > 1;
    Patch patch;
    for (const std::string& name : split(has_several ? "SLURM_PROCID SLURM_LOCALID SLURM_NODEID" : "", ' ')) {
        patch[name] = Value::unknown().shown();
    }
    return patch;
}

bool has_dist_option(const slurm::Options& options, const Environment& of_srun) {
    const std::string variable = to_lower(trim(of_srun.get("SLURM_TORCH_DIST")));
    return options.contains("torch-dist") ||
           (variable.empty() ? of_srun.has(dist_option_variable) : !is_one_of(variable, "0 no false"));
}

Strings array_ids(const slurm::Options& options) {
    constexpr std::size_t most_ids = 32;
    const std::string text = slurm::option_of(options, "array");
    Strings ids;
    for (const std::string& range : split(text.substr(0, text.find('%')), ',')) {
        const std::size_t colon = range.find(':');
        const Strings ends = split(range.substr(0, colon), '-', Empty::keep);
        const std::optional<long> first = parse_integer(ends.front());
        const std::optional<long> last = parse_integer(ends.back());
        const long step = colon == std::string::npos ? 1 : parse_integer(range.substr(colon + 1)).value_or(0);
        if (!first || !last || *last < *first || step < 1 || ends.size() > 2 ||
            ids.size() + static_cast<std::size_t>((*last - *first) / step) >= most_ids) {
            return {};
        }
        for (long count = 0; count <= (*last - *first) / step; ++count) {
            ids.push_back(std::to_string(*first + count * step));
        }
    }
    return ids;
}

Patch foresee_step(const slurm::Options& options, const Environment& of_srun) {
    const std::string unknown = Value::unknown().shown();
    Patch patch{{"SLURM_NTASKS", unknown}};
    for (const std::string& name : split(has_dist_option(options, of_srun) ? set_by_dist : "", ' ')) {
        if (of_srun.get(name).empty()) {
            patch[name] = unknown;
        }
    }
    return patch;
}

}  // namespace torch_env::batch
