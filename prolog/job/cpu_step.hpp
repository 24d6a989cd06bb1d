// A program whose owner has turned the accelerators off on purpose is treated like a job that asked for none.
#pragma once

#include "job/job.hpp"

namespace torch_env {

// Whether a variable that this stack's runtime reads is empty or -1. Slurm never sets either.
bool turns_devices_off(const Environment& environment, Stack stack);

// Whether that holds for every command of a script that has been read, and where its reading stops.
bool script_turns_devices_off(const Job& job);

bool is_meant_for_cpu(const Job& job);

// Unsets the variables by which Slurm will choose the job's devices, and those of one more stack.
void forget_device_choice(Environment& environment, Stack also = Stack::cpu);

}  // namespace torch_env
