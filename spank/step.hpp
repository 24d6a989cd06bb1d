// The plugin's work in slurmstepd.
#pragma once

#include "options.hpp"

namespace torch_env::spank {

// Before the tasks are forked, with root's real id: makes what they share, and starts nothing.
void open_step(spank_t handle, const PluginSettings& settings);

// In the task, as the user: applies the helper's answer, or prints the refusal and exits.
void start_task(spank_t handle, const PluginSettings& settings);

// After this node's tasks have ended: if they were refused, ends the step on the other nodes.
void close_step(spank_t handle);

}  // namespace torch_env::spank
