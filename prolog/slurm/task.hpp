// What Slurm gave this task, as its environment tells.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/environment.hpp"
#include "slurm/request.hpp"

namespace torch_env::slurm {

enum class Step {
    none,  // outside a job, or in salloc's shell on the submit host
    batch,
    interactive,
    srun,
};

struct Task {
    Step step = Step::none;
    std::string job_id;
    std::string node;
    std::string partition;

    int rank = 0;
    int tasks = 1;
    int local_rank = 0;
    int local_tasks = 1;
    int node_rank = 0;
    int nodes = 1;

    std::optional<int> cpus_per_task;
    std::optional<int> cpus_on_node;  // the step's
    int job_cpus_on_node = 1;

    std::vector<int> gpus;      // this task's, as indexes into the node's GRES; empty if Slurm does not say
    int gpus_on_node = 0;       // the step's
    bool shares_gpu = false;    // through a shard or MPS
    bool job_has_gpus = false;  // somewhere, though perhaps not in this step

    Environment client_environment;  // enough to find and run Slurm's commands

    // What only the submitting client knows.
    Options asked;  // of a job that has not started, with "client" for sbatch, srun or salloc
    bool asked_for_zero = false;
    bool explicit_cpu_bind = false;
    bool in_salloc_shell = false;  // which runs on the submit host
    std::string prolog;            // srun's --task-prolog
    std::string added_gres;        // the profile's default, which srun asked for on the user's behalf

    bool in_job() const { return step != Step::none; }
    bool was_given_gpus() const { return !gpus.empty() || gpus_on_node > 0 || shares_gpu; }
};

// One node's entry in "2(x3),1".
int count_on_node(std::string_view list, int node_rank);

// A batch script submitted from inside a step inherits that step's variables, so a caller that knows the
// kind of step says so.
Task read_task(const Environment& environment, std::optional<Step> step = std::nullopt);

}  // namespace torch_env::slurm
