// The user's options and the plugstack.conf line.
#pragma once

#include <chrono>
#include <string>

#include "core/protocol.hpp"
#include "slurm_api.hpp"

namespace torch_env::spank {

struct Settings {
    std::string mode;  // the site's, as far as the plugin can know it
    std::string config;
    std::chrono::seconds deadline{180};  // for all that is done before a task starts
    Strings rejected;                    // arguments that we do not understand
};

Settings read_settings(int count, char** arguments);

void register_options(spank_t handle);

// Those given so far, by long name. The last value counts.
const protocol::Options& given_options();

// With the options of the enclosing job added: `sbatch --export=NONE` delivers them no other way.
protocol::Options step_options(const Environment& environment);

// The variables through which an srun inside the task inherits these options.
Patch inheritance(const protocol::Options& options);

// A new job takes its options from its own command line and #SBATCH lines, not from the job it is sent from.
void forget_inherited_options();
// Nor does a job or a step inherit the thread count that we gave the task that starts it.
void forget_inherited_threads();

// Whether a job is refused for a failure on our side, when no helper is there to say.
bool enforces(const protocol::Options& options, const Settings& settings);

bool asks_for_profile(const protocol::Options& options);

}  // namespace torch_env::spank
