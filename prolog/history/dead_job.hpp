// A job that has ended, pieced together from Slurm's records and its output.
#pragma once

#include "history/job_output.hpp"
#include "job/request.hpp"
#include "report/discreet.hpp"
#include "slurm/job_record.hpp"
#include "submission/submitted.hpp"

namespace torch_env::history {

struct DeadJob {
    slurm::JobRecord record;  // empty if only the output is known
    Strings failed_too;       // the other tasks of its array, if that was asked for
    Output output;
    // To judge it as it was submitted. The command is empty if that cannot be done.
    Request request;
    submission::Submitted submitted;
    Strings caveats;            // clauses, for what had to be taken from today in place of then
    report::Discreet discreet;  // knows the job's secrets; all that is shown goes through it
};

// `words` are a job's number, its output file, or both. `request` is this process's. An error says why there
// is nothing to tell.
Result<DeadJob> recall_job(const Strings& words, Request request);

}  // namespace torch_env::history
