// From what a client was given to the job that will run.
#pragma once

#include "submission/rehearsal.hpp"

namespace torch_env::submission {

// `options` are Slurm's by long name, with "client" for which of the three it is and "input" for a script on
// its standard input. Makes the request's command, folder and environment those of the job.
Submitted read_submission(Request& request, const slurm::Options& options);

// The different profiles that the components of a job name. "hetjob" holds the client's words, between NULs.
Strings profiles_of_components(const Submitted& job);

// For `check`: if the command is a file that sbatch would take, it is read as sbatch would read it.
std::optional<pipeline::BatchScript> read_as_batch_script(Request& request);

// Why a command that is meant as a job's script cannot be one; empty if it can, or is not meant as one.
std::string fault_of_job_script(const Request& request);

}  // namespace torch_env::submission
