// The variables that Slurm and --torch-dist will give a job that has not started, as far as its options tell.
// What they do not tell has a stand-in.
#pragma once

#include "core/environment.hpp"
#include "slurm/request.hpp"
#include "slurm/task.hpp"

namespace torch_env::batch {

// Set in a job whose steps have --torch-dist.
inline constexpr const char* dist_option_variable = "SLURM_SPANK__SLURM_SPANK_OPTION_torch_env_torch_dist";

// Whether an srun with these options and variables has --torch-dist.
bool has_dist_option(const slurm::Options& options, const Environment& of_srun);

// -N2 or -N2-2, as a number.
std::optional<long> node_count(const slurm::Options& options);

// For the command of sbatch or srun, by the "client" among `options`. A variable of an outer job that the
// new one does not replace stays as `submitter` has it, as it does under Slurm.
Patch foresee_job(const slurm::Options& options, const Environment& submitter);

// Variables that Slurm sets only for an option which this batch job does not have.
Strings left_unset(const slurm::Options& options, const Environment& submitter);

// One reading serves all the tasks of a step, so what tells them apart has stand-ins.
Patch differing_among(const slurm::Task& task);

// The task ids of --array, if there are few enough to follow each.
Strings array_ids(const slurm::Options& options);

// What an srun with these options and variables is sure to set for its tasks, and may not have had itself.
Patch foresee_step(const slurm::Options& options, const Environment& of_srun);

}  // namespace torch_env::batch
