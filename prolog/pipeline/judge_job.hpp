// The verdict on the machine that runs the job: the program, the commands of its script, and the site's
// checks.
#pragma once

#include "job/job.hpp"

namespace torch_env::pipeline {

enum class Caller {
    plugin,
    person,  // `check` or `run`, whose verdict no other task shares
};

void judge_job(Context& context, Prepared& prepared, Caller caller = Caller::plugin);

// Whether a finding about one command's hardware belongs in its script's verdict. The devices are judged once
// for a job that has a platform. Under `auto` only its commands have one.
bool counts_for_script(const Finding& finding, const Prepared& of_job, const Prepared& of_command);

}  // namespace torch_env::pipeline
