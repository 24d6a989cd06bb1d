// How many copies of a command Slurm starts, where, and with what. A number that cannot be told is empty.
#pragma once

#include "job/job.hpp"

namespace torch_env::launch {

struct Layout {
    bool in_step = false;  // else the batch script runs it, once
    std::optional<long> job_nodes;
    std::optional<long> nodes;
    std::optional<long> tasks;
    std::optional<long> gpus;  // that one task sees
    std::optional<long> cpus;  // of one task

    bool has_dist = false;      // --torch-dist
    bool is_direct = false;     // srun's own command, so every task has the very same words and variables
    bool is_whole_job = false;  // nothing else in the job starts processes of the same run
    bool has_company = false;   // something else may be doing so at the same time

    Environment environment;  // the program's, with stand-ins

    // Empty if it is not set, or not known.
    std::optional<std::string> value_of(std::string_view variable) const;
    // Whether each task runs this command, rather than one that a script picks by its rank.
    bool is_uniform() const { return in_step && (is_direct || is_whole_job); }
    bool has_several_tasks() const { return tasks > 1 || nodes > 1; }
    // "4 tasks on 2 nodes"
    std::string text() const;
};

// Empty outside a job, and where the job is heterogeneous or its steps are nested.
std::optional<Layout> layout_of(const Job& job);

// Whether the job is to run on the machine that we are on, so that its files and interfaces are the job's.
bool runs_here(const Job& job);

// `names` has spaces between them.
bool has_option_among(const slurm::Options& options, std::string_view names);
// False if part of the word is known only when the script runs.
bool is_known(std::string_view word);
// "1 node", "2 nodes"
std::string counted(long count, std::string_view noun);

}  // namespace torch_env::launch
