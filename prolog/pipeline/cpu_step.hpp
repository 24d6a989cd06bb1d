// A program whose owner has turned the accelerators off on purpose is treated like a job that asked for none.
#pragma once

#include "pipeline/job_script.hpp"

namespace torch_env::pipeline {

// Whether a variable that this stack's runtime reads is empty or -1. Slurm never sets either.
bool turns_devices_off(const Environment& environment, Stack stack);

// Whether that holds for every command of a script, and where its reading stops.
bool turns_devices_off(const JobCommands& job, const Prepared& prepared);

bool is_meant_for_cpu(const Request& request, const Prepared& prepared);

}  // namespace torch_env::pipeline
