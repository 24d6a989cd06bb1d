// What the plugin asks `torch-env plugin` on its standard input, and the answers that come back, one a line.
// A running slurmstepd may be older than the program, so fields are only ever added.
#pragma once

#include <map>

#include "wire/text.hpp"

namespace torch_env {

// Variables to set; no value means unset.
using Patch = std::map<std::string, std::optional<std::string>>;

namespace protocol {

// In seconds: the most that the plugin's `deadline=` may be.
inline constexpr long longest_deadline = 86400;

// Equal to OMP_NUM_THREADS where we set that for a task, so that the jobs that it submits can go without.
inline constexpr const char* own_threads_variable = "_TORCH_ENV_THREADS";

// What --torch-dist has set for a task, for the same reason: NAME=VALUE, with spaces between.
inline constexpr const char* own_ranks_variable = "_TORCH_ENV_RANKS";

// Set by srun for a step with --kill-on-bad-exit=0. Only names that start with SLURM survive --export=NONE.
inline constexpr const char* independent_tasks_variable = "SLURM_TORCH_ENV_INDEPENDENT";

using Options = std::map<std::string, std::string>;

struct Question {
    // "srun" or "allocation" at submission; "batch", "interactive" or "step" in a task; "move" after an
    // answer with a `reason_to_move`; "ended" as srun exits.
    std::string occasion;
    Options options;  // ours, as typed: torch-env, torch-check...
    Options job;  // at submission, Slurm's own by long name: partition, gres... Later "step" and "reason".
    std::string config;  // from plugstack.conf
    int seconds = 0;     // how long the plugin will wait
    Strings command;
    Strings environment;
    int local_rank = 0;
    int local_tasks = 1;
    std::string mode;       // from plugstack.conf
    std::string mistake;    // a clause about `rejected`: only an older plugin words it
    std::string rejected;   // an argument of that line that the plugin does not understand
    bool terminal = false;  // whether the report is going to one
    Options defaults;       // for a job that names no profile: as PluginSettings, for where it may run
};

// Each answer replaces the one before, and says what to do should no other follow.
struct Answer {
    bool complete = false;
    int exit_code = 0;   // 0: go on
    std::string report;  // for standard error, as it is
    Patch changes;
    std::vector<int> cpus;       // empty: leave the affinity alone
    Options job;                 // Slurm options to set, at submission
    bool ends_step = true;       // if it stops the task: false when another node ends the step
    std::string reason_to_move;  // of a refused batch job that another node may suit
    bool lacks_mark = false;     // a refused step of several nodes, of which the job's record cannot tell
};

std::string encode(const Question& question);
std::string encode(const Answer& answer);
std::optional<Question> decode_question(const std::string& line);
std::optional<Answer> decode_answer(const std::string& line);

}  // namespace protocol
}  // namespace torch_env
