// From what a client was given to the job that will run.
#pragma once

#include "job/job.hpp"
#include "slurm/request.hpp"

namespace torch_env::submission {

// What its request does not hold.
struct Submitted {
    slurm::Options options;
    std::optional<BatchScript> script;
    std::string unexamined;  // a clause, if its program cannot be known here
    std::string remedy;      // what would make it known
    bool interactive = false;
    // If it starts from a login shell's variables: those that it takes along. Knowing all lifts `unexamined`.
    std::optional<Strings> passed_to_login;
};

// The one that sbatch would make of --wrap, its standard input, or the command.
std::optional<BatchScript> script_given(const Request& request, const slurm::Options& options);
// The command that the kernel would make of it.
Strings script_command(const BatchScript& script);

// `options` are Slurm's by long name, with "client" for which of the three it is and "input" for a script on
// its standard input. Makes the request's command, folder and environment those of the job.
Submitted read_submission(Request& request, const slurm::Options& options);

// By a cheap look at its command or its script.
bool may_run_python(const Request& request, const Submitted& job);

// The different profiles that the components of a job name. "hetjob" holds the client's words, between NULs.
Strings profiles_of_components(const Submitted& job);

}  // namespace torch_env::submission
