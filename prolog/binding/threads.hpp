// OpenMP's settings and Slurm's account of the binding, kept true to a task's CPUs.
#pragma once

#include <optional>
#include <vector>

#include "binding/plan.hpp"
#include "core/environment.hpp"
#include "core/finding.hpp"
#include "slurm/task.hpp"

namespace torch_env::binding {

// The task's share of the cores in its mask. Nothing where that is all of them, as libraries count those for
// themselves, or where `tasks`, the node's, are not known.
std::optional<int> thread_count(const node::Topology& topology, const CpuSet& cpus,
                                const std::vector<Task>& tasks, const slurm::Task& task);

// SLURM_CPU_BIND and its kin for the new masks, where Slurm set them for the old.
Patch describe_binding(const std::vector<Task>& tasks, const Environment& environment);

// Settings that will leave the program with fewer CPUs, or more threads, than its author meant.
Findings check_threads(const CpuSet& cpus, const slurm::Task& task, const Environment& environment);

}  // namespace torch_env::binding
