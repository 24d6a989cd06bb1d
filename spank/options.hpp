// The user's options, and how a job passes them on.
#pragma once

#include "slurm_api.hpp"
#include "wire/protocol.hpp"
#include "wire/settings.hpp"

namespace torch_env::spank {

// As getenv, in the environment of the job that slurmstepd is starting.
const char* job_variable(spank_t handle, const std::string& name);

std::uint32_t number(spank_t handle, spank_item_t item);
// JOB.STEP
std::string step_name(spank_t handle);

void register_options(spank_t handle);

// Before the client reads its options: SBATCH_TORCH_ENV and its like, which Slurm then ranks as it does its
// own variables, between #SBATCH lines and the command line.
void take_options_from_variables();
// After that. SBATCH_TORCH_ENV=auto counts only now, if nothing has named a profile. And within the job, its
// own options outrank a SLURM_TORCH_ENV that it merely inherits.
void settle_variables();
// Whether the option may have come from a variable, such as SLURM_TORCH_DIST.
bool has_variable_for(const std::string& option);

// Those given so far, by long name. The last value counts.
const protocol::Options& given_options();

// Whether any of them named a profile, even if `none` came after.
bool profile_was_given();

// With the options of the enclosing job added: `sbatch --export=NONE` delivers them no other way.
protocol::Options step_options(spank_t handle);

// The variables through which an srun inside the task inherits these options.
Patch inheritance(const protocol::Options& options);

// A new job takes its options from its own command line and #SBATCH lines, not from the job it is sent from.
void forget_inherited_options();
// Nor does a job or a step inherit the thread count and the ranks that we gave the task that starts it.
void forget_variables_of_task();

// Whether a job is refused for a failure on our side, when no helper is there to say.
bool enforces(const protocol::Options& options, const PluginSettings& settings);

// Those of the site's defaults that may stand in for --torch-env. `partitions` has commas between them, and
// is empty if they are not known.
protocol::Options defaults_for(const protocol::Options& options, const PluginSettings& settings,
                               std::string_view partitions);

bool is_sbatch();
bool is_profile(std::string_view value);
bool asks_for_profile(const protocol::Options& options);

}  // namespace torch_env::spank
