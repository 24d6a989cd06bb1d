// The one flow, whoever asks: prepare, evaluate, on a node place, and decide (core/verdict.hpp).
#pragma once

#include "job/job.hpp"
#include "node/cpu_set.hpp"
#include "pipeline/board.hpp"

namespace torch_env::pipeline {

// Finds the program and its torch, chooses and loads the modules, and does the same for each command of a
// script. Modules are only previewed, unless the request runs.
Job prepare(Session& session, Machine& machine, Request request);

// The two halves of `prepare`, for a caller that wants something to fall back on between them.
enum class Look { at_python, at_nothing };
Job load_modules(Session& session, Machine& machine, Request request, Look look = Look::at_python);
void finish_preparing(Job& job);

// The first half as a plain function, to hand to nested/, which lies below us and prepares a script's
// commands.
inline Job prepare_command(Session& session, Machine& machine, Request request) {
    return load_modules(session, machine, std::move(request));
}

// Gathers facts and judges the program, its libraries and the commands of its script. Changes nothing.
Findings evaluate(const Job& job);

struct Placed {
    Environment environment;
    Findings findings;  // of this task's devices, cores and ports
    std::optional<node::CpuSet> cpus;
    Strings devices;     // that its program will see
    int own_device = 0;  // among those
};

// For each task: its devices, cores and rank. `earlier` are evaluate's findings, so that a cause is told
// once.
Placed place(const Job& job, const Findings& earlier, Board& peers);

// What `place` would find of the devices and their driver, here or on a kind of node.
Findings evaluate_hardware(const Job& job, const Findings& earlier = {});

// Those of them, for one command, that belong in its script's verdict.
Findings evaluate_hardware_of(const Job& command, const Job& script, const Findings& earlier = {});

struct Outcome {
    Job job;
    Placed task;
    Findings findings;
    Verdict verdict;  // on those
};

// All four, on this machine, for a task that shares its verdict with no other.
Outcome run_alone(Session& session, Request request);

}  // namespace torch_env::pipeline
