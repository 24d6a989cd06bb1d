// --torch-preflight: before the program starts, the job's own torch runs a kernel on each task's device, and
// one all-reduce across the step.
#pragma once

#include <chrono>

#include "core/json.hpp"
#include "job/job.hpp"

namespace torch_env::devices {

extern const Check dist_preflight;

inline constexpr std::chrono::seconds default_preflight{60};

// Whether this job has asked for one, and its checks are on.
bool wants_preflight(const Job& job);

// The Python that the program, or the first command of its script, finds torch with. Null if there is none.
// One task of a node works it out for all.
Json preflight_python(const Job& job);

// What `place` has given a task.
struct PreflightTask {
    const Environment& environment;
    const Strings& devices;
    int own_device = 0;
};

// Every task of the step must call it. It returns at once if these nodes have passed one in this job.
Findings run_preflight(const Job& job, const Json& python, const PreflightTask& task);

}  // namespace torch_env::devices
