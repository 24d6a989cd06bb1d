// The stage that every task runs for itself, and the whole pipeline for a task that is alone.
#pragma once

#include "devices/devices.hpp"
#include "job/job.hpp"

namespace torch_env::pipeline {

struct TaskOutcome {
    Environment environment;
    Findings findings;  // this stage's only
    std::optional<node::CpuSet> cpus;
};

// Whether the job needs the node's topology at all.
bool needs_hardware(const Context& context, const Prepared& prepared);

// Devices, binding and torch.distributed. `postings` as for settle_task.
TaskOutcome finish_task(Context& context, const Prepared& prepared, const devices::TaskSurvey& survey,
                        const Json& postings);

struct Outcome {
    Prepared prepared;
    TaskOutcome task;
    Verdict verdict;
    std::string help_desk;
};

// For `check` and `run`.
Outcome run_alone(Context& context);

}  // namespace torch_env::pipeline
