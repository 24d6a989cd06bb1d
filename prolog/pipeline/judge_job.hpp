// The verdict on the machine that runs the job: the program, the commands of its script, and the site's
// checks.
#pragma once

#include "pipeline/prepare.hpp"

namespace torch_env::pipeline {

void judge_job(Context& context, Prepared& prepared);

}  // namespace torch_env::pipeline
