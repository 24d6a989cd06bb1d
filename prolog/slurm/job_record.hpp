// What Slurm remembers of a job: slurmctld for some minutes after its end, and slurmdbd for longer.
#pragma once

#include "slurm/controller.hpp"
#include "slurm/request.hpp"

namespace torch_env::slurm {

// A part that Slurm does not tell is empty.
struct JobRecord {
    std::string id;    // the job's own number
    std::string name;  // as commands take it: 17, or 16_1 for a task of an array
    std::string job_name;
    std::string user;
    std::string state;      // FAILED
    std::string exit_code;  // 1:0, which is the code and the signal
    std::string partition;
    std::string nodes;
    std::string comment;
    std::string directory;
    std::string command;      // the script's path, or srun's program
    std::string submit_line;  // with spaces between the words, and no quotes
    std::string output;
    std::string errors;
    std::map<std::string, std::string> fields;  // all that scontrol shows, by its names
};

// `name` is 17 or 16_1. From slurmctld alone.
Result<JobRecord> recent_job(const Controller& controller, const std::string& name);
// From both; for an array's number, all of its tasks. An error says why neither knows it.
Result<std::vector<JobRecord>> find_jobs(const Controller& controller, const std::string& name);

// Slurm's own copy, if it has one still.
std::optional<std::string> stored_script(const Controller& controller, const JobRecord& job);
// As it was submitted, if the site stores that.
std::optional<Environment> stored_environment(const Controller& controller, const JobRecord& job);

// The file that a pattern of --output names for the batch script.
std::string output_file(const JobRecord& job, std::string_view pattern);

}  // namespace torch_env::slurm
