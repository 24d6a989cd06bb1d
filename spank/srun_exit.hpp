// Gives srun the exit code of a refusal, where it would report the signal that ended the step's other tasks.
#pragma once

#include "options.hpp"

namespace torch_env::spank {

// In srun, as it is about to launch its step.
void watch_step(spank_t handle, const PluginSettings& settings);

// In a task, where no mark in the job's record can tell srun: dies of a signal that stands for the code.
void exit_by_signal(int code);

}  // namespace torch_env::spank
